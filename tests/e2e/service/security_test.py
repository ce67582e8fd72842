"""Tokens, TLS, and what a client cannot make the server do."""

import io
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import grpc
import pytest

from tests.e2e.service.relay import Relay
from tests.e2e.service.runs import files_in, numbered
from tests.support.postgres import PASSWORD
from tests.support.servers import SERVING, failure, wait_until

EXAMPLE = "examples/ascend"
READ, WRITE = "token-that-reads", "token-that-writes"


@pytest.fixture
def tokens(tmp_path):
    path = tmp_path / "tokens"
    path.write_text(f"# Who may call.\nread {READ} dashboard\n\nwrite {WRITE}\n")
    return path


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    """Two authorities, `a` and `b`, each with a certificate for a server and for a client."""
    folder = tmp_path_factory.mktemp("pki")

    def make(name, *options):
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2"
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt"]
        subprocess.run(
            [*command.split(), *files, *options], cwd=folder, capture_output=True, check=True
        )

    for authority in "ab":
        make(authority)
        for side in ("server", "client"):
            signer = ["-CA", f"{authority}.crt", "-CAkey", f"{authority}.key"]
            make(f"{authority}_{side}", *signer, "-addext", "subjectAltName=IP:127.0.0.1")
    return folder


def identity(pki, name):
    return ["--tls-cert", pki / f"{name}.crt", "--tls-key", pki / f"{name}.key"]


def every_method(proto):
    for path in sorted(Path("proto/opblame/v1").glob("*.proto")):
        for service in proto(path.stem).DESCRIPTOR.services_by_name.values():
            yield from ((path.stem, method.name) for method in service.methods)


def list_services(client, **options):
    method = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
    call = client.channel.stream_stream(method)
    return next(call(iter([b"\x3a\x40" + b"*" * 64]), 60, client.metadata, **options))


def test_every_method_needs_a_token_and_health_needs_none(serve, proto, tokens):
    server = serve("--tokens", tokens)
    methods = list(every_method(proto))
    assert len(methods) >= 16
    for token in (None, "wrong", READ[:-1], READ + "x"):
        client = server.client(token=token)
        for method in methods:
            assert failure(client.call, *method)[0] == "UNAUTHENTICATED", method
        assert client.health() == SERVING


def test_reflection_needs_a_token_and_compression_is_refused(serve, tokens):
    server = serve("--tokens", tokens)
    reader = server.client(token=READ)
    assert b"opblame.v1.RunService" in list_services(reader)
    assert failure(lambda: list_services(server.client()))[0] == "UNAUTHENTICATED"
    assert (
        failure(lambda: list_services(server.client(server.health_address)))[0] == "UNIMPLEMENTED"
    )
    assert (
        failure(lambda: list_services(reader, compression=grpc.Compression.Gzip))[0]
        == "UNIMPLEMENTED"
    )


def test_a_token_may_hold_a_comma(serve, tokens):
    tokens.write_text("write ab,cd;ef")
    server = serve("--tokens", tokens)
    assert server.client(token="ab,cd;ef").names() == []
    assert failure(server.client(token="ab").names)[0] == "UNAUTHENTICATED"


def test_a_read_only_token_changes_nothing(serve, proto, tokens):
    server = serve("--tokens", tokens)
    reader = server.client(token=READ)
    server.client(token=WRITE).upload(numbered(2), name="a")
    denied = set()
    for file, method in every_method(proto):
        try:
            list(reader.start(file, method, [{}]))
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.PERMISSION_DENIED:
                denied.add(method)
    assert denied == {"ImportRun", "DeleteRun"}
    assert reader.kernels("a").total_ns == 20


def test_the_command_line_sends_its_token(opblame, serve, tokens, tmp_path):
    at = ["--server", serve("--tokens", tokens).address]
    (tmp_path / "mine").write_bytes(f"\ufeff{WRITE}\r\n".encode())
    assert "give --token-file" in opblame.error("runs", *at)
    command = ["import", EXAMPLE, "--name", "a", *at]
    assert "read-only" in opblame.error(*command, env={"OPBLAME_TOKEN": READ})
    opblame.run(*command, "--token-file", tmp_path / "mine")
    opblame.run("kernels", "run:a", *at, env={"OPBLAME_TOKEN_FILE": str(tmp_path / "mine")})
    message = opblame.error("runs", *at, "--token-file", tokens)
    assert "must hold a token alone" in message and READ not in message


@pytest.mark.parametrize(
    "saved",
    [
        f"\ufeffWRITE\t{WRITE}\r\n".encode(),
        f"  read-write   {WRITE}  the nightly job".encode("utf-16"),
        f"write,{WRITE},ci\n".encode(),
        f"# Who may call.\rwrite {WRITE}\r".encode(),
    ],
)
def test_tokens_as_people_save_them(serve, tokens, saved):
    tokens.write_bytes(saved)
    assert (
        serve("--tokens", tokens).client(token=WRITE).upload(numbered(1), name="a").run.name == "a"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"\n{WRITE} write\n", "tokens:2: a line is `read TOKEN`"),
        (f'write "{WRITE}"\n', "tokens:1: a token is ASCII"),
        (f"read {WRITE}\nwrite {WRITE}\n", "tokens:2: an earlier line"),
        ("# Nobody.\n", "has no token"),
    ],
)
def test_a_bad_token_file_is_explained_but_not_quoted(opblame, tokens, text, message):
    tokens.write_text(text)
    error = opblame.error("serve", "--listen", "127.0.0.1:0", "--tokens", tokens)
    assert message in error and WRITE not in error


def test_tokens_are_renewed_and_revoked_without_a_restart(serve, tokens):
    def is_admitted(token):
        return failure(server.client(token=token).kernels, "a")[0] == "NOT_FOUND"

    server = serve("--tokens", tokens)
    tokens.write_text(f"nonsense\nread {READ}\n")
    wait_until(lambda: not is_admitted(WRITE))
    assert server.events("tokens_failed") and is_admitted(READ)
    tokens.write_text("")
    wait_until(lambda: not is_admitted(READ))
    tokens.write_text("read renewed\n")
    wait_until(lambda: server.events("tokens_changed"))
    assert server.client(token="renewed").names() == []
    assert failure(server.client(token=READ).names)[0] == "UNAUTHENTICATED"


def test_tls(opblame, serve, pki):
    server = serve(*identity(pki, "a_server"))
    at = ["--server", server.address]
    opblame.run("import", EXAMPLE, "--name", "a", *at, "--tls-ca", pki / "a.crt")
    opblame.run("kernels", "run:a", *at, env={"OPBLAME_TLS_CA": str(pki / "a.crt")})
    assert "give --tls or --tls-ca" in opblame.error("runs", *at)
    assert "certificate verify failed" in opblame.error("runs", *at, "--tls-ca", pki / "b.crt")
    assert "certificate verify failed" in opblame.error("runs", *at, "--tls")
    assert server.client(server.health_address).health() == SERVING
    assert failure(server.client(server.health_address).names)[0] == "UNIMPLEMENTED"


def test_mutual_tls(opblame, serve, pki):
    server = serve(*identity(pki, "a_server"), "--tls-client-ca", pki / "b.crt")
    command = ["runs", "--server", server.address, "--tls-ca", pki / "a.crt"]
    assert opblame.json(*command, *identity(pki, "b_client"))["runs"] == []
    assert "unavailable" in opblame.error(*command)
    assert "unavailable" in opblame.error(*command, *identity(pki, "a_client"))


def test_a_certificate_is_renewed_without_a_restart(serve, pki, tmp_path):
    def install(name):
        for ending in ("crt", "key"):
            shutil.copy(pki / f"{name}.{ending}", tmp_path / f"mine.{ending}")

    def is_trusted():
        credentials = grpc.ssl_channel_credentials((pki / "b.crt").read_bytes())
        try:
            return server.client(credentials=credentials).health() == SERVING
        except grpc.RpcError:
            return False

    install("a_server")
    server = serve(*identity(tmp_path, "mine"))
    assert not is_trusted()
    install("b_server")
    wait_until(is_trusted)


def test_bad_tls_files_are_named(opblame, pki):
    certificate, key = pki / "a_server.crt", pki / "a_server.key"
    for options, message in [
        (["--tls-cert", certificate], "give both"),
        (["--tls-cert", key, "--tls-key", key], "a_server.key holds no certificate"),
        (["--tls-cert", certificate, "--tls-key", certificate], "holds no unencrypted private key"),
        (["--tls-cert", certificate, "--tls-key", pki / "b.key"], "b.key is not the key"),
        (["--tls-client-ca", certificate], "needs --tls-cert"),
    ]:
        assert message in opblame.error("serve", "--listen", "127.0.0.1:0", *options)


def test_beyond_loopback_it_must_know_its_callers(opblame, pki, tmp_path):
    # The store cannot be made, so a server that gets past the refusal still never listens.
    (tmp_path / "file").touch()
    command = ["serve", "--listen", "0.0.0.0:0", "--db", tmp_path / "file/runs.db"]
    (tmp_path / "tokens").write_text("read x")
    tls = identity(pki, "a_server")
    tokens = ["--tokens", tmp_path / "tokens"]
    is_open, is_plain, passes = "anyone who can reach", "unencrypted", "unable to open database"
    for options, env, expected in [
        ([], {}, is_open),
        (tls, {}, is_open),
        (["--allow-plaintext"], {}, is_open),
        ([], {"OPBLAME_ALLOW_UNAUTHENTICATED": "false"}, is_open),
        ([], {"OPBLAME_ALLOW_UNAUTHENTICATED": "true"}, passes),
        (["--allow-unauthenticated"], {}, passes),
        (tokens, {}, is_plain),
        ([*tokens, "--allow-unauthenticated"], {}, is_plain),
        ([*tokens, "--allow-plaintext"], {}, passes),
        (tokens, {"OPBLAME_ALLOW_PLAINTEXT": "1"}, passes),
        ([*tokens, *tls], {}, passes),
        ([*tls, "--tls-client-ca", pki / "a.crt"], {}, passes),
    ]:
        assert expected in opblame.error(*command, *options, env=env)


def test_a_token_leaves_loopback_in_the_clear_only_when_asked(opblame, serve, tokens):
    server = serve("--tokens", tokens, "--log-level", "debug")
    # This is no loopback address, but it leads to the same server.
    command = ["runs", "--server", server.address.replace("127.0.0.1", "0.0.0.0")]
    env = {"OPBLAME_TOKEN": READ}
    assert "unencrypted" in opblame.error(*command, env=env)
    assert server.events("call") == []
    opblame.run(*command, "--allow-plaintext", env=env)
    opblame.run(*command, env=env | {"OPBLAME_ALLOW_PLAINTEXT": "true"})


@pytest.mark.parametrize("host", ["127.0.0.2", "localhost", "[::1]"])
def test_without_tokens_its_owner_may_call(opblame, serve, host):
    if host == "[::1]" and not Path("/proc/net/if_inet6").exists():
        pytest.skip("there is no IPv6")
    server = serve("--listen", f"{host}:0")
    # Debian's c-ares leaks when it looks up that name, which ASan would report.
    opblame.run("runs", "--server", server.address.replace("localhost", "127.0.0.1"))
    with Relay(server.address) as relay:  # Unlike gRPC's, its sockets for IPv4 are not dual.
        opblame.run("runs", "--server", relay.address)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_without_tokens_no_other_user_may_call(serve, proto, tokens):
    server = serve()
    server.client().upload(numbered(1), name="mine")
    with Relay(server.address, user=12345) as relay:
        other = server.client(relay.address)
        for method in every_method(proto):
            assert failure(other.call, *method)[0] == "PERMISSION_DENIED", method
        assert failure(list_services, other)[0] == "PERMISSION_DENIED"
        assert other.health() == SERVING
    assert server.client().names() == ["mine"]
    for server in (serve("--allow-unauthenticated"), serve("--tokens", tokens)):
        with Relay(server.address, user=12345) as relay:
            assert server.client(relay.address, token=READ).names() == ["mine"]


def test_names_in_an_upload_are_only_labels(serve, tmp_path):
    client = serve().client()
    secret = tmp_path / "outside/secret.json"
    secret.parent.mkdir()
    secret.write_bytes(numbered(7)["run.json"])
    run = numbered(2)["run.json"]
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        link = tarfile.TarInfo("link.json")
        link.type, link.linkname = tarfile.SYMTYPE, str(secret)
        archive.addfile(link)
        entry = tarfile.TarInfo("../outside/unpacked.json")
        entry.size = len(run)
        archive.addfile(entry, io.BytesIO(run))
    before = files_in(secret.parent)
    for files in ({str(secret): run}, {"../outside/new.json": run}, {"a.tar": packed.getvalue()}):
        assert client.upload(files, name="a", replace=True).run.kernel_count == 2
    assert failure(client.upload, {str(secret): b""}, name="b")[0] == "INVALID_ARGUMENT"
    assert failure(client.kernels, str(secret))[0] == "NOT_FOUND"
    assert files_in(secret.parent) == before


def test_no_secret_is_logged_or_printed(opblame, serve, postgres, tokens):
    address = postgres.new_database()
    server = serve("--db", address, "--tokens", tokens, "--log-level", "debug")
    server.client(token=WRITE).upload(numbered(1), name="a")
    server.client(token=READ).names()
    failure(server.client(token=READ + "-mistyped").names)
    calls = [(line["code"], line.get("caller")) for line in server.events("call")]
    assert calls == [("OK", "line 4"), ("OK", "dashboard"), ("UNAUTHENTICATED", None)]
    text = server.log_path.read_text() + str(server.metrics())
    for wrong in (PASSWORD + "x", f"{PASSWORD}/x", f"x@{PASSWORD}", f"{PASSWORD}%zz"):
        text += opblame.error("runs", "--db", address.replace(PASSWORD, wrong))
    text += opblame.error("runs", "--db", address.replace("postgresql", "mysql"))
    words = f"host=127.0.0.1 port={postgres.port} user=opblame password={PASSWORD}x"
    text += opblame.error("runs", "--db", words)
    text += opblame.error("runs", "--db", f"postgresql://127.0.0.1?password=x@{PASSWORD}")
    text += opblame.error("runs", "--db", f"{address}&password={PASSWORD}")
    text += opblame.error("runs", "--db", f"postgresql://127.0.0.1:{PASSWORD}/opblame")
    text += opblame.error("serve", address)
    text += Path(f"/proc/{server.process.pid}/cmdline").read_text()
    text += Path(f"/proc/{serve(f'--db={address}').process.pid}/cmdline").read_text()
    text += opblame.text("serve", "--help", env={"OPBLAME_DB": address})
    assert not any(secret in text for secret in (READ, WRITE, PASSWORD))


def test_no_password_becomes_a_files_name(opblame, postgres, tmp_path, monkeypatch):
    command = ["import", Path(EXAMPLE).absolute(), "--name", "a", "--db"]
    address = postgres.new_database()
    opblame.binary = Path(opblame.binary).absolute()
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    words = f"dbname = {address.split('/')[-1]}\thost\t=127.0.0.1\nport = {postgres.port}"
    opblame.run(*command, f"{words} user = opblame password = {PASSWORD}")
    assert postgres.sql(address, "SELECT name FROM runs") == [("a",)]
    for wrong in (
        address.replace("://", ":/"),
        address.removeprefix("postgresql://"),
        f"Server=127.0.0.1;Password={PASSWORD}",
    ):
        assert PASSWORD not in opblame.error(*command, wrong)
    assert os.listdir() == []
    opblame.run(*command, "lr=0.1/me@12:30.db")

"""The example clients against the real server, run as their README says."""

import re
import shutil
from pathlib import Path

import pytest

from tests.deploy.certificates import self_signed
from tests.install.programs import CACHE, output
from tests.support.servers import Server
from tools.synthetic.ascend_writer import Writer

EXAMPLE = "examples/ascend"


@pytest.fixture(scope="module", params=["Python", "Node.js"])
def client(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("client")
    for part in ("proto/opblame", "examples/clients", EXAMPLE):
        shutil.copytree(part, folder / part)
    manual = Path("examples/clients/README.md").read_text()
    script = re.search(rf"## {request.param}\n.*?```sh\n(.*?)\n```", manual, re.DOTALL)[1]
    prepare, _, command = script.rpartition("\n")
    base = {"PATH": f"{CACHE / 'node'}:/usr/bin:/bin"}
    if prepare.startswith("npm ci"):  # ./dev test has done that, in its cache.
        base["NODE_PATH"] = CACHE / "node/node_modules"
    else:
        output("sh", "-c", prepare, cwd=folder)

    def run(*arguments, status=0, **env):
        return output(*command.split()[:2], *arguments, status=status, cwd=folder, env=base | env)

    return run


def test_it_uploads_and_prints_text_and_chains(client, opblame, server):
    printed = client(server, "base", EXAMPLE)
    [run] = opblame.json("runs", "--server", server)["runs"]
    [explanation] = opblame.json("why", "flash_4", EXAMPLE)["explanations"]
    chains = [[node["text"] for node in chain["nodes"]] for chain in explanation["chains_into"]]
    assert ["h.0/attn/QK", "flash_4"] in chains
    assert printed == (
        f"base: {run['kernel_count']} kernels\n"
        + opblame.text("kernels", EXAMPLE, "--top", 3, "--width", 100)
        + "".join(" -> ".join(chain) + "\n" for chain in chains)
    )


def test_a_file_larger_than_a_message_arrives_whole(client, opblame, server, tmp_path):
    writer = Writer()
    for i in range(20_000):
        writer.eager("add", "Add", 1, i, 20)
    archive = shutil.make_archive(tmp_path / "big", "tar", writer.save(tmp_path / "PROF_1"))
    assert Path(archive).stat().st_size > 4 << 20
    client(server, "big", archive)
    stored = opblame.json("kernels", "run:big", "--server", server)
    assert stored["kernels"] == opblame.json("kernels", archive)["kernels"]
    assert int(stored["kernels"][0]["run_count"]) == 20_000


def test_a_failure_is_named(client, server):
    assert client(server, "a", "proto/opblame", status=1).startswith("INVALID_ARGUMENT: ")
    assert "absent" in client(server, "a", "absent", status=1)


def test_it_speaks_tls_and_sends_its_token(client, opblame, proto, tmp_path):
    certificate, key = self_signed(tmp_path, "IP:127.0.0.1")
    (tmp_path / "tokens").write_text("write token-that-writes\n")
    options = ["--tls-cert", certificate, "--tls-key", key, "--tokens", tmp_path / "tokens"]
    server = Server(opblame, proto, tmp_path / "log", *options)
    arguments = [server.address, "base", EXAMPLE]
    ca, token = {"OPBLAME_TLS_CA": certificate}, {"OPBLAME_TOKEN": "token-that-writes"}
    try:
        assert "h.0/attn/QK -> flash_4" in client(*arguments, **ca, **token)
        assert "UNAUTHENTICATED: " in client(*arguments, status=1, **ca)
        assert "UNAVAILABLE: " in client(*arguments, status=1, **token)
    finally:
        server.stop()


def test_it_sends_a_token_in_the_clear_only_to_loopback(client, server, tmp_path):
    elsewhere = f"unix:{tmp_path}/absent"
    message = client(elsewhere, "a", "examples/ascend", status=1, OPBLAME_TOKEN="secret")
    assert "would travel in the clear" in message
    assert "flash_4" in client(server, "a", "examples/ascend", OPBLAME_TOKEN="secret")

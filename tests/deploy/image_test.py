"""The image, alone and with the arguments, environment and volumes of the manifests."""

import os
import re
import shutil
import stat
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from deploy import image as builder
from tests.deploy.certificates import self_signed
from tests.deploy.containers import Image, Pod
from tests.install.programs import output
from tests.support.postgres import PASSWORD, Postgres
from tests.support.servers import SERVING, Client, wait_until

EXAMPLE = Path("examples/ascend")
TOKEN = "token-of-the-importers"


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    umask = os.umask(0o077)  # Which must not reach the image.
    archive = builder.build(Path(os.environ["OPBLAME"]), folder)
    os.umask(umask)
    return Image(archive, folder)


def test_it_has_one_program_for_a_user_who_is_not_root(image):
    assert image.config["config"]["User"] == "65532:65532"
    assert [path.name for path in image.root.glob("**/*bin/*")] == ["opblame"]
    assert (image.root / "usr/share/doc/opblame/third-party/glibc.copyright").is_file()
    # Under bubblewrap that user owns every file, so running proves nothing about modes.
    for path in [image.root, *image.root.rglob("*")]:
        mode = path.stat().st_mode
        assert mode & stat.S_IROTH and bool(mode & stat.S_IXUSR) == bool(mode & stat.S_IXOTH), path
        assert bool(mode & stat.S_IWOTH) == (path.name in ("tmp", "nonroot")), path


def test_it_reads_an_archive_whose_names_are_not_ascii(image, opblame, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for path in EXAMPLE.rglob("*"):
            archive.write(path, f"模型/{path}")
    command = image.command(["blame", "/tmp/a.zip", "--strict"], mounts={"/tmp": tmp_path})
    assert output(*command) == opblame.text("blame", EXAMPLE)


def test_it_reads_utf16_without_glibcs_converters(image, tmp_path):
    (tmp_path / "tree.json").write_text('{"str": "模型"}', "utf-16")
    assert "模型" in output(*image.command(["tree", "/tmp/tree.json"], mounts={"/tmp": tmp_path}))


def test_by_default_it_serves_only_once_told_whom(image, tmp_path):
    container = {"mounts": {"/home/nonroot": tmp_path}, "options": ["--unshare-net"]}
    assert "--allow-unauthenticated" in output(*image.command(**container), status=2)
    with image.serving(env={"OPBLAME_ALLOW_UNAUTHENTICATED": "1"}, **container) as printed:
        assert printed.readline() == "listening on 0.0.0.0:7464\n"


@pytest.fixture
def secrets(tmp_path):
    """Those that docs/deploy.md says to create."""
    certificate, key = (path.read_text() for path in self_signed(tmp_path, "DNS:opblame"))
    return {
        "opblame-tokens": {"tokens": f"write {TOKEN} importers\n"},
        "opblame-db": {"url": "/tmp/runs.db", "password": PASSWORD},
        "opblame-tls": {"tls.crt": certificate, "tls.key": key},
        "opblame-client": {"token": f"{TOKEN}\n", "ca.crt": certificate},
    }


def ports_in(printed):
    """Those of the API, of health checks and of metrics."""
    return [int(re.search(r":(\d+)", printed.readline())[1]) for _ in range(3)]


def test_the_deployment_listens_on_the_ports_that_it_declares(image, secrets, tmp_path):
    pod = Pod("deployment.yaml", tmp_path, secrets)
    with image.serving(options=["--unshare-net"], **pod.settings()) as printed:
        assert ports_in(printed) == [port["containerPort"] for port in pod.container["ports"]]


def test_the_job_imports_ranks_into_the_deployment(image, secrets, opblame, proto, tmp_path):
    for rank in range(3):
        shutil.copytree(EXAMPLE, tmp_path / f"profiles/rank-{rank}")
    # With an address of each family, no resolver goes on to ask a name server.
    hosts = tmp_path / "hosts"
    hosts.write_text("127.0.0.1 opblame database\n::ffff:127.0.0.1 opblame\n")
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres())
        database = postgres.new_database()
        secrets["opblame-db"]["url"] = database.replace(f":{PASSWORD}@127.0.0.1", "@database")
        server = Pod("deployment.yaml", tmp_path / "server", secrets)
        job = Pod("import-job.yaml", tmp_path / "job", secrets, {"profiles": tmp_path / "profiles"})
        server.mounts["/etc/hosts"] = job.mounts["/etc/hosts"] = hosts
        on_loopback = server.settings(replace=(r"0\.0\.0\.0:\d+", "127.0.0.1:0"))
        api, health, _ = ports_in(stack.enter_context(image.serving(**on_loopback)))

        for index in "0211":
            settings = job.settings(replace=(":7464", f":{api}"), JOB_COMPLETION_INDEX=index)
            output(*image.command(**settings))
        ranks = opblame.json("runs", "nightly", "--db", database)["ranks"]
        assert [rank["number"] for rank in ranks] == [0, 1, 2]

        kubelet = Client(proto, f"127.0.0.1:{health}")
        stack.enter_context(kubelet.channel)

        def passes(kind):
            probe = server.container[f"{kind}Probe"]["grpc"]
            assert f"--health-listen=0.0.0.0:{probe['port']}" in server.container["args"]
            return kubelet.health(probe.get("service", "")) == SERVING

        assert passes("startup") and passes("liveness") and passes("readiness")
        postgres.crash()
        wait_until(lambda: not passes("readiness"))
        assert passes("liveness")

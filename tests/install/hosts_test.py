"""The tarball and the wheel, on glibc 2.28 and on that of this machine."""

import json
import os
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.install import hosts
from tests.install.programs import output
from tests.support.postgres import PASSWORD, Postgres
from tools.release import portable

ASCEND = "examples/ascend"
COMMANDS = [
    "summary examples/eager",
    "kernels examples/jax",
    "blame examples/inductor --by line",
    "why flash_4 examples/ascend",
    "records examples/ascend",
    "diff examples/inductor examples/inductor",
    "lock examples/jax",
    "save examples/jax",
    "aoa expand examples/aoa/load.aoa --source examples/aoa/checkpoint.tsv "
    "--destination examples/aoa/model.tsv",
    "tree tree.json",
    "layout document.json",
    "export examples/ascend --format html --out page",
    "import examples/ascend --name a",
    "runs",
]

# As SSSD's module, which knows the users of a cluster.
NSS_MODULE = """
#include <nss.h>
#include <pwd.h>
enum nss_status _nss_sss_getpwuid_r(uid_t id, struct passwd* user) {
  *user = (struct passwd){"opblame", "x", id, id, "", "/", "/"};
  return NSS_STATUS_SUCCESS;
}
"""

DESCRIBES_ITSELF = """
import json, opblame, os
print(json.dumps({
    "libc": os.confstr("CS_GNU_LIBC_VERSION"),
    "maps": open("/proc/self/maps").read(),
    "env": dict(os.environ),
    "parent": open(f"/proc/{os.getppid()}/comm").read(),
    "kernel_count": len(opblame.load("examples/ascend").kernels()),
}), file=open("child.json", "w"), flush=True)
"""


@pytest.fixture
def old_host(unpacked_tarball, tmp_path):
    if not hosts.OLD_ROOT.exists():
        pytest.skip("glibc 2.28 is not installed")
    return hosts.Host(hosts.old_system(), unpacked_tarball, tmp_path / "host")


@pytest.fixture
def new_host(unpacked_tarball, opblame, tmp_path):
    return hosts.Host(hosts.this_system(Path(opblame.binary)), unpacked_tarball, tmp_path / "host")


@pytest.fixture(params=["old_host", "new_host"])
def host(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


def test_the_old_host_is_as_old_as_is_promised(old_host, opblame):
    assert old_host.run("getconf", "GNU_LIBC_VERSION") == "glibc {}.{}\n".format(*portable.GLIBC)
    assert "not found" in old_host.run(f"{hosts.PACKAGE}/lib/opblame/opblame", status=1)


def test_every_command_answers_as_the_plain_binary_does(host, opblame, monkeypatch):
    others = {"profile", "serve"}
    listed = re.findall(r"^  (\w+)", opblame.text("--help").partition("Subcommands:")[2], re.M)
    assert {command.split()[0] for command in COMMANDS} | others == set(listed)
    monkeypatch.chdir(host.folder)
    Path("tree.json").write_text('{"list": [{"str": "café"}]}', "utf-16")
    Path("document.json").write_text('["模型", {"op": "line"}, "x"]', "utf-8-sig")
    for command in map(str.split, COMMANDS):
        texts = host.run("opblame", *command), opblame.text(*command)
        packaged, plain = (re.sub(r"\d{4}-\d\d-\d\d.[\d:]+", "TIME", text) for text in texts)
        assert packaged == plain, command


def test_archives_keep_their_names(host, opblame):
    files = {f"模型 é/{file}": file for file in Path(ASCEND).rglob("*") if file.is_file()}
    with (
        tarfile.open(host.folder / "a.tar.xz", "w:xz", dereference=True) as tar,
        zipfile.ZipFile(host.folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for name, file in files.items():
            tar.add(file, name)
            archive.write(file, name)
    for name in ("a.tar.xz", "a.zip"):
        assert host.run("opblame", "blame", name, "--strict") == opblame.text("blame", ASCEND)


def test_a_server_is_reached_by_name_over_tls(host, opblame):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=a"
    files = "-keyout key -out certificate -addext subjectAltName=DNS:localhost,DNS:node7"
    output(*command.split(), *files.split(), cwd=host.folder)
    # Where Enterprise Linux keeps the system's authorities.
    (host.folder / "etc/pki/tls/certs").mkdir(parents=True)
    shutil.copy(host.folder / "certificate", host.folder / "etc/pki/tls/certs/ca-bundle.crt")
    with host.server("--tls-cert", "certificate", "--tls-key", "key") as port:
        host.run("opblame", "import", ASCEND, "--name=a", "--tls", f"--server=localhost:{port}")
        shown = host.run("opblame", "blame", "run:a", "--tls", f"--server=node7:{port}")
    assert shown == opblame.text("blame", ASCEND)


def test_postgres_is_reached_by_name(host, opblame, postgres):
    db = postgres.new_database().replace("127.0.0.1", "node7")
    host.run("opblame", "import", ASCEND, "--name", "a", "--db", db)
    assert host.run("opblame", "blame", "run:a", "--db", db) == opblame.text("blame", ASCEND)


def test_the_users_name_comes_from_the_hosts_own_module(old_host, postgres):
    old_host.env["PGPASSWORD"] = PASSWORD
    db = re.sub("//.*@", "//", postgres.new_database())
    assert "user" in old_host.run("opblame", "runs", "--db", db, status=2)

    module = old_host.folder / "etc/modules/libnss_sss.so.2"
    module.parent.mkdir()
    old_parts = [hosts.OLD_ROOT / "lib64" / name for name in ("libpthread.so.0", "libdl.so.2")]
    options = ["-shared", "-fPIC", "-Wl,--no-as-needed", *old_parts, "-o", module]
    output("gcc", *options, "-xc", "-", input=NSS_MODULE)
    old_host.run("/sbin/ldconfig", "-X", "/etc/modules")
    old_host.run("opblame", "import", ASCEND, "--name", "a", "--db", db)


def test_other_libraries_of_the_same_names_are_not_loaded(host, unpacked_tarball, postgres):
    (host.folder / "conda").mkdir()
    for library in (unpacked_tarball / "lib/opblame").glob("*.so.*"):
        (host.folder / "conda" / library.name).write_text("Loading this would fail.")
    host.env["LD_LIBRARY_PATH"] = f"{host.folder}/conda:/lib64"
    host.run("opblame", "import", ASCEND, "--name", "a", "--db", postgres.new_database())


def test_a_host_that_is_new_enough_runs_its_own_glibc(new_host):
    new_host.mounts += ["--tmpfs", f"{hosts.PACKAGE}/lib/opblame/glibc"]
    assert new_host.run("opblame", "--version").startswith("opblame ")


def test_a_recorded_program_inherits_nothing_of_the_package(old_host):
    old_host.env |= {"LD_LIBRARY_PATH": "/opt/python/lib", "BASH_FUNC_module%%": "() { :; }"}
    message = old_host.run("opblame", "profile", "--", "python", "-c", DESCRIBES_ITSELF, status=2)
    assert "nothing was recorded" in message
    child = json.loads((old_host.folder / "child.json").read_text())
    assert (child["libc"], child["parent"], child["kernel_count"]) == (
        "glibc 2.28",
        "opblame\n",
        16,
    )
    assert hosts.PACKAGE not in child["maps"]
    assert old_host.env.items() <= child["env"].items()
    ours = {name for name, value in child["env"].items() if re.search("/opt/my|ORIGIN", value)}
    assert ours == {"OPBLAME_BINARY"}


def test_an_old_hosts_pip_installs_the_wheel(old_host, built_wheel, opblame):
    assert "-manylinux_2_28_" in built_wheel.name
    os.link(built_wheel, old_host.folder / built_wheel.name)
    old_host.run("python", "-m", "pip", "install", "--user", "--no-index", built_wheel.name)
    assert old_host.run(".local/bin/opblame", "blame", ASCEND) == opblame.text("blame", ASCEND)


def test_a_launcher_that_was_copied_alone_says_so(unpacked_tarball, tmp_path):
    copy = shutil.copy(unpacked_tarball / "bin/opblame", tmp_path)
    assert "link to its bin/opblame" in output(copy, "--version", status=2)

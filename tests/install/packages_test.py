"""What the wheel, the tarball and the .deb hold."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.install.programs import output
from tools.release import deb, system

BINARY = Path(os.environ["OPBLAME"])
EXAMPLE = "examples/ascend"


@pytest.fixture(scope="module")
def unpacked_deb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    output("dpkg-deb", "--raw-extract", deb.build(BINARY, folder), folder / "root")
    return folder / "root/usr"


def test_the_deb_depends_on_all_that_it_loads(unpacked_deb):
    control = (unpacked_deb.parent / "DEBIAN/control").read_text()
    depends = [part.split()[0] for part in re.search("Depends: (.*)", control)[1].split(",")]
    files = {Path(file).name for file in output("dpkg", "-L", *depends).split()}
    needed = output("patchelf", "--print-needed", unpacked_deb / "bin/opblame").split()
    assert {*needed, "libpq.so.5"} <= files
    assert not [name for name in depends if re.search("-dev|grpc|protobuf|absl", name)]
    output("md5sum", "--check", "DEBIAN/md5sums", cwd=unpacked_deb.parent)


@pytest.mark.parametrize("package", ["unpacked_tarball", "unpacked_deb"])
def test_a_package_is_whole(request, package, opblame):
    prefix = request.getfixturevalue(package)
    assert output(prefix / "bin/opblame", "--version") == opblame.text("--version")
    assert "Apache License" in (prefix / "share/doc/opblame/LICENSE").read_text()
    for name in ("abseil", "cli11", "grpc", "protobuf", "rapidjson"):
        assert (prefix / f"share/doc/opblame/third-party/{name}.copyright").stat().st_size
    assert (prefix / "share/man/man1/opblame.1.gz").is_file()
    files = [file.relative_to("proto") for file in Path("proto").rglob("*.proto")]
    output("protoc", "-o/dev/null", *files, cwd=prefix / "share/opblame/proto")


def test_each_bundled_library_has_its_notice(unpacked_tarball):
    notices = unpacked_tarball / "share/doc/opblame/third-party"
    owners = {path.name: owner for path, owner in system.shared_libraries(BINARY).items()}
    sources = (notices / "SOURCES").read_text().split()
    libraries = [*(unpacked_tarball / "lib/opblame").glob("*.so.*"), Path("libc.so.6")]
    for library in libraries:
        owner = owners[library.name]
        assert (notices / f"{owner.source}.copyright").stat().st_size
        assert f"{owner.source}={owner.source_version}" in sources
    for licence in ("LGPL-2.1", "LGPL-3"):
        assert (notices / "common-licenses" / licence).is_file()


def test_the_wheel_works_in_a_new_environment(built_wheel, opblame, tmp_path):
    output(sys.executable, "-m", "venv", tmp_path / "env")
    commands = tmp_path / "env/bin"
    away = {"cwd": tmp_path, "env": opblame.env}
    output(commands / "pip", "install", "--no-index", built_wheel, **away)
    shutil.copytree(EXAMPLE, tmp_path / "a")
    assert output(commands / "opblame", "blame", "a", **away) == opblame.text("blame", EXAMPLE)
    code = "import opblame; print(sum(row['total_ns'] for row in opblame.load('a').kernels()))"
    total_ns = output(commands / "python", "-c", code, **away).strip()
    assert total_ns == opblame.json("kernels", EXAMPLE)["total_ns"]
    # A program that it runs must not inherit the signals that Python ignores.
    ignored = "grep SigIgn /proc/self/status >&2; exit 3"
    shown = output(commands / "opblame", "profile", "--", "sh", "-c", ignored, status=3, **away)
    assert shown.startswith(output("sh", "-c", ignored, status=3))
    [notices] = (tmp_path / "env").rglob("third-party")
    assert (notices / "grpc.copyright").stat().st_size

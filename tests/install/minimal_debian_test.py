"""Each package does the main job in a new, minimal Debian 12 with no build tools."""

import os
import shutil
from pathlib import Path

import pytest

from tests.install.programs import output
from tools.release import deb, tarball

BINARY = Path(os.environ["OPBLAME"])
EXAMPLE = "examples/ascend"
ENV = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root"}

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap needs root")


@pytest.fixture(scope="module")
def minimal(tmp_path_factory):
    folder = tmp_path_factory.mktemp("minimal")
    output("debootstrap", "--variant=minbase", "bookworm", folder, timeout=1200, env=ENV)
    shutil.copytree(EXAMPLE, folder / "root/profile")
    return folder


@pytest.fixture
def root(minimal, tmp_path):
    output("cp", "--archive", minimal, tmp_path / "root")
    return tmp_path / "root"


def shell(root, script):
    """The mount of /proc ends with the script."""
    inside = ["unshare", f"--root={root}", "--wd=/root", "--mount-proc"]
    return output(*inside, "sh", "-ec", script, env=ENV, timeout=600)


def check_main_job(root, opblame):
    shell(root, "opblame import profile --name a")
    assert shell(root, "opblame blame run:a") == opblame.text("blame", EXAMPLE)
    assert ".s.PGSQL" in shell(root, "! opblame runs --db 'postgresql:///a?host=/tmp' 2>&1")


def test_the_tarball_runs_with_nothing_installed(root, opblame):
    tarball.build(BINARY, root / "root")
    shell(root, "tar -xf opblame-*.tar.gz -C /opt; ln -s /opt/opblame-*/bin/opblame /usr/local/bin")
    check_main_job(root, opblame)


def test_the_deb_installs_runs_and_is_removed(root, opblame):
    deb.build(BINARY, root / "root")
    shell(root, "apt-get update; apt-get install -y --no-install-recommends ./opblame_*.deb")
    check_main_job(root, opblame)
    assert shell(root, "dpkg --verify opblame") == ""
    shell(root, "apt-get purge -y opblame")
    assert shell(root, "find /usr -name '*opblame*'") == ""

"""Roots that have a C library and little else, in which to run the tarball and the wheel."""

import os
import shutil
import subprocess
from contextlib import contextmanager

from tests.install.programs import CACHE, output
from tools.release import system

# Python 3.10, and the glibc 2.28 of Enterprise Linux 8.
OLD_HOST = CACHE / "old-host"
OLD_ROOT = OLD_HOST / "x86_64-conda-linux-gnu/sysroot"

# Awkward for a list of paths, and for a shell.
PACKAGE = "/opt/my tools:1"


def old_system():
    mounts = ["--ro-bind", OLD_HOST, "/opt/python", "--symlink", "lib64", "/usr/lib"]
    for folder in ("lib64", "sbin", "usr/bin", "usr/lib64"):
        mounts += ["--ro-bind", OLD_ROOT / folder, f"/{folder}"]
    return mounts


def this_system(binary):
    mounts = ["--ro-bind", "/usr/lib/locale", "/usr/lib/locale"]
    for path, package in system.shared_libraries(binary).items():
        if package.name == system.GLIBC_PACKAGE:
            mounts += ["--ro-bind", path, path]
    return mounts


class Host:
    """Its working folder has the examples and its /etc, and `opblame` is a link to the package."""

    def __init__(self, mounts, package, folder):
        self.folder = folder
        shutil.copytree("examples", folder / "examples")
        (folder / "etc").mkdir()
        (folder / "etc/hosts").write_text("127.0.0.1 localhost node7\n::1 localhost node7\n")
        (folder / "etc/nsswitch.conf").write_text("passwd: sss files\nhosts: files\n")
        self.env = {"HOME": str(folder), "PATH": "/bin:/usr/bin:/opt/python/bin"}
        self.mounts = [*mounts, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
        self.mounts += ["--bind", folder, folder, "--bind", folder / "etc", "/etc"]
        self.mounts += ["--ro-bind", package, PACKAGE]
        self.mounts += ["--symlink", f"{PACKAGE}/bin/opblame", "/bin/opblame"]

    def _inside(self, *command):
        options = ["--unshare-all", "--share-net", "--die-with-parent", "--chdir", self.folder]
        for name, value in self.env.items():
            options += ["--setenv", name, value]
        return [*map(str, ["bwrap", "--clearenv", *options, *self.mounts, *command])]

    def run(self, *command, status=0):
        return output(*self._inside(*command), status=status, env={"PATH": os.environ["PATH"]})

    @contextmanager
    def server(self, *options):
        """Gives the port of `opblame serve`."""
        command = self._inside("opblame", "serve", "--listen", "localhost:0", *options)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield int(process.stdout.readline().rpartition(":")[2])
            finally:
                process.kill()

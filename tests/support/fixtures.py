"""Fixtures for tests that run the real binary."""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


class Opblame:
    """Runs the command, with a home folder and so a store of its own."""

    def __init__(self, home):
        self.binary = os.environ["OPBLAME"]
        self.env = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.environ["PATH"]}
        home.mkdir()

    def run(self, *args, status=0, stdin=None, env=None):
        result = subprocess.run(
            [self.binary, *map(str, args)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env=self.env | (env or {}),
            timeout=120,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def text(self, *args, **options):
        return self.run(*args, **options).stdout

    def json(self, *args, **options):
        return json.loads(self.text(*args, "--json", **options))

    def error(self, *args, **options):
        """The message of a command that cannot do its job."""
        return self.run(*args, status=2, **options).stderr

    def start(self, *args, **options):
        command = [self.binary, *map(str, args)]
        return subprocess.Popen(command, encoding="utf-8", env=self.env, **options)


@pytest.fixture
def opblame(tmp_path):
    return Opblame(tmp_path / "home")


@pytest.fixture
def server(tmp_path):
    """The address of a real server on loopback, with a store of its own."""
    command = Opblame(tmp_path / "server")
    with command.start("serve", "--listen", "127.0.0.1:0", stdout=subprocess.PIPE) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.fixture(scope="session")
def proto(tmp_path_factory):
    """Gives the Python module for a .proto file, as in `proto("runs").GetRunRequest`."""
    folder = tmp_path_factory.mktemp("proto")
    files = sorted(Path("proto/opblame/v1").glob("*.proto"))
    subprocess.run(["protoc", "-Iproto", f"--python_out={folder}", *files], check=True)
    sys.path.append(str(folder))
    return lambda name: importlib.import_module(f"opblame.v1.{name}_pb2")


@pytest.fixture(scope="session")
def shared():
    """The reference data's folder."""
    folder = Path(os.environ.get("OPBLAME_SHARED", "/nonexistent"))
    if not folder.is_dir():
        pytest.skip("the reference data is absent")
    return folder

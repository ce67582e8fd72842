import resource
import subprocess
from pathlib import Path

import pytest

from tests.support.sanitizers import SANITIZED

CPU_SECONDS = 300 if SANITIZED else 30


@pytest.fixture
def capped(opblame, tmp_path):
    """Runs the command in `tmp_path`. The caps guard the machine, and say nothing of speed."""

    def run(*args, status, memory=2**30):
        def set_caps():
            resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
            resource.setrlimit(resource.RLIMIT_FSIZE, (2**26, 2**26))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            if not SANITIZED:  # A sanitizer reserves terabytes.
                resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))

        result = subprocess.run(
            [Path(opblame.binary).absolute(), *map(str, args)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            cwd=tmp_path,
            env=opblame.env,
            preexec_fn=set_caps,
            timeout=20 * CPU_SECONDS,
        )
        assert result.returncode == status, (result.stdout[:2000], result.stderr[:2000])
        return result

    return run


@pytest.fixture
def write(tmp_path):
    """Writes a file and gives its name. A `size` is reached with a hole, which takes no room."""

    def write(name, data=b"", size=None):
        with (tmp_path / name).open("wb") as file:
            file.write(data.encode() if isinstance(data, str) else data)
            file.truncate(size)
        return name

    return write

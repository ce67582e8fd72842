"""Finding and running the programs that packages, images and clients are tested with."""

import os
import subprocess
from pathlib import Path

# The folder in which ./dev installs tools. OPBLAME_TOOLS is its tools/bin.
CACHE = Path(os.environ["OPBLAME_TOOLS"]).parents[1]


def output(*command, status=0, timeout=300, **options):
    """What a command prints. If it is meant to fail, what it prints on standard error."""
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=timeout, **options
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stderr if status else result.stdout

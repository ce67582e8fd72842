import shutil
from pathlib import Path

import pytest


@pytest.fixture
def example(tmp_path):
    """Gives a copy of an example, which may be changed."""

    def copy(name, to="run"):
        source = Path(__file__).parents[3] / "examples" / name
        return shutil.copytree(source, tmp_path / to, copy_function=shutil.copyfile)

    return copy

"""The packages that several tests share, since each takes seconds to make."""

import os
from pathlib import Path

import pytest

from tests.install.programs import output
from tools.release import tarball, wheel

BINARY = Path(os.environ["OPBLAME"])


@pytest.fixture(scope="session")
def unpacked_tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    archive = tarball.build(BINARY, folder)
    output("tar", "-xf", archive, "-C", folder)
    return folder / archive.name.removesuffix(".tar.gz")


@pytest.fixture(scope="session")
def built_wheel(tmp_path_factory):
    return wheel.build(BINARY, tmp_path_factory.mktemp("wheel"))

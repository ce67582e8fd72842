"""The image, alone and with the arguments, environment and volumes of the manifests."""

import os
import stat
import zipfile
from pathlib import Path

import pytest

from deploy import image as builder
from tests.deploy.containers import Image
from tests.install.programs import output

EXAMPLE = Path("examples/ascend")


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


def test_it_serves(image, opblame, tmp_path):
    mounts = {"/tmp": tmp_path, "/home/nonroot": tmp_path}
    with image.serving(args=["serve", "--listen=127.0.0.1:0"], mounts=mounts) as address:
        opblame.run("import", EXAMPLE, "--name", "a", "--server", address)
        assert opblame.text("blame", "run:a", "--server", address) == opblame.text("blame", EXAMPLE)

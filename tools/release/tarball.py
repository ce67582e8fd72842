"""usage: python3 -m tools.release.tarball BINARY FOLDER

Writes a tar.gz that runs from wherever it is unpacked, and needs only the system's C library.
"""

import platform
import sys
from pathlib import Path

from tools.release import portable, tree
from tools.release.manual import read_version


def build(binary: Path, folder: Path) -> Path:
    name = f"opblame-{read_version(binary)}-linux-{platform.machine()}"
    with tree.staging_folder() as stage:
        prefix = stage / name
        portable.add_binary(prefix, binary)
        tree.add_manuals(prefix, binary)
        archive = folder / f"{name}.tar.gz"
        tree.write_tar(archive, stage, name)
    return archive


if __name__ == "__main__":
    print(build(Path(sys.argv[1]), Path(sys.argv[2])))

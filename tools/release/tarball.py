"""usage: python3 -m tools.release.tarball BINARY FOLDER

Writes a tar.gz that runs from wherever it is unpacked, and needs only the system's C library.
"""

import platform
import sys
from pathlib import Path

from tools.release import system, tree
from tools.release.manual import read_version


def build(binary: Path, folder: Path) -> Path:
    name = f"opblame-{read_version(binary)}-linux-{platform.machine()}"
    libraries = system.shared_libraries(binary)
    bundled = {path: owner for path, owner in libraries.items() if owner.source != "glibc"}
    with tree.staging_folder() as stage:
        prefix = stage / name
        installed = tree.add_binary(prefix, binary)
        # Unlike RUNPATH, the older RPATH also holds for the libraries' own dependencies.
        rpath = "$ORIGIN/../lib/opblame"
        system.output("patchelf", "--force-rpath", "--set-rpath", rpath, installed)
        for path in bundled:
            tree.write(prefix / "lib/opblame" / path.name, path)
        tree.add_manuals(prefix, binary)
        tree.add_licences(prefix, bundled.values())
        archive = folder / f"{name}.tar.gz"
        tree.write_tar(archive, stage, name)
    return archive


if __name__ == "__main__":
    print(build(Path(sys.argv[1]), Path(sys.argv[2])))

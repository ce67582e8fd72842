"""usage: python3 -m tools.release.wheel BINARY FOLDER

Writes a wheel with the Python package, the binary and the `opblame` command.
"""

import platform
import sys
from pathlib import Path

from tools.release import portable, system, tree
from tools.release.manual import read_version

_METADATA = """\
Metadata-Version: 2.1
Name: opblame
Version: {version}
Summary: git blame and git diff for ML compilers
License: Apache-2.0
Requires-Python: >=3.10
Description-Content-Type: text/markdown

"""

_WHEEL = "Wheel-Version: 1.0\nGenerator: opblame\nRoot-Is-Purelib: false\nTag: {tag}\n"
_ENTRY_POINTS = "[console_scripts]\nopblame = opblame.__main__:main\n"


def build(binary: Path, folder: Path) -> Path:
    version = read_version(binary)
    major, minor = portable.GLIBC
    tag = f"py3-none-manylinux_{major}_{minor}_{platform.machine()}"
    with tree.staging_folder() as stage:
        sources = system.PROJECT / "python"
        for file in (sources / "opblame").rglob("*.py"):
            tree.write(stage / file.relative_to(sources), file)
        tree.write(stage / "opblame/py.typed", "")
        portable.add_binary(stage / "opblame/_native", binary)
        info = stage / f"opblame-{version}.dist-info"
        readme = (system.PROJECT / "README.md").read_text("utf-8")
        tree.write(info / "METADATA", _METADATA.format(version=version) + readme)
        tree.write(info / "WHEEL", _WHEEL.format(tag=tag))
        tree.write(info / "entry_points.txt", _ENTRY_POINTS)
        for name in ("LICENSE", "NOTICE"):
            tree.write(info / name, system.PROJECT / name)
        system.output(sys.executable, "-m", "wheel", "pack", "--dest-dir", folder, stage)
    return folder / f"opblame-{version}-{tag}.whl"


if __name__ == "__main__":
    print(build(Path(sys.argv[1]), Path(sys.argv[2])))

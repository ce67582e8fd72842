"""usage: python3 -m tools.release.deb BINARY FOLDER

Writes a Debian package, which takes its shared libraries from the system.
"""

import sys
from pathlib import Path

from tools.release import system, tree
from tools.release.manual import read_version

_CONTROL = """\
Package: opblame
Version: {version}
Architecture: {architecture}
Maintainer: The opblame authors
Installed-Size: {kibibytes}
Depends: {depends}
Recommends: ca-certificates
Section: devel
Priority: optional
Description: git blame and git diff for ML compilers
 Leads from each kernel in a profile back to the lines and operators that it
 was made from, and says what they cost. It is a command and a gRPC service.
"""

_COPYRIGHT = "\nThe Apache License is also in /usr/share/common-licenses/Apache-2.0.\n"


def _depends(binary: Path, scratch: Path) -> str:
    tree.write(scratch / "debian/control", "")  # dpkg-shlibdeps will not run without one.
    linked = system.output("dpkg-shlibdeps", "-O", "--warnings=1", binary, cwd=scratch)
    return f"{linked.strip().removeprefix('shlibs:Depends=')}, {system.LIBPQ_PACKAGE}"


def build(binary: Path, folder: Path) -> Path:
    version, architecture = read_version(binary), system.architecture()
    package = folder / f"opblame_{version}_{architecture}.deb"
    with tree.staging_folder() as stage:
        root = stage / "debian/opblame"
        installed = tree.add_binary(root / "usr/bin", binary)
        tree.add_manuals(root / "usr", binary)
        tree.add_licences(root / "usr")
        notice = (system.PROJECT / "NOTICE").read_text()
        tree.write(root / "usr/share/doc/opblame/copyright", notice + _COPYRIGHT)
        files = sorted(path.relative_to(root) for path in root.rglob("*") if path.is_file())
        tree.write(root / "DEBIAN/md5sums", system.output("md5sum", *files, cwd=root))
        control = _CONTROL.format(
            version=version,
            architecture=architecture,
            kibibytes=sum((root / file).stat().st_size for file in files) // 1024,
            depends=_depends(installed, stage),
        )
        tree.write(root / "DEBIAN/control", control)
        system.output("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", root, package)
    return package


if __name__ == "__main__":
    print(build(Path(sys.argv[1]), Path(sys.argv[2])))

"""usage: python3 -m deploy.image BINARY FOLDER

Writes an OCI image, as an archive, with no container engine. It holds the binary and what that
loads, and no shell.
"""

import sys
from pathlib import Path

from tools.release import system, tree
from tools.release.manual import read_version

USER = 65532  # The usual id for `nonroot`. The manifests name it too.
HOME = "home/nonroot"


def _add_libraries(root: Path, binary: Path) -> list[system.Package]:
    libraries = system.shared_libraries(binary)
    for path in libraries:
        tree.write(root / path.relative_to("/"), path, 0o755)
    # Names in archives are read in this locale.
    locale = Path("/usr/lib/locale/C.utf8/LC_CTYPE")
    tree.write(root / locale.relative_to("/"), locale)
    return list(libraries.values())


def _add_certificates(root: Path) -> list[system.Package]:
    # Not this machine's own bundle, which may hold its owner's private authorities.
    files = sorted(Path("/usr/share/ca-certificates/mozilla").glob("*.crt"))
    tree.write(root / "etc/ssl/certs/ca-certificates.crt", "".join(map(Path.read_text, files)))
    return system.packages(["ca-certificates"])


def _fill(root: Path, binary: Path) -> None:
    tree.add_binary(root / "usr/bin", binary)
    bundled = {*_add_libraries(root, binary), *_add_certificates(root)}
    tree.add_licences(root / "usr", bundled)
    # Where vulnerability scanners look for the packages of an image that has no dpkg.
    tree.write(root / "etc/os-release", Path("/etc/os-release"))
    for package in bundled:
        status = system.output("dpkg-query", "--status", package.name)
        tree.write(root / "var/lib/dpkg/status.d" / package.name, status)
    # libpq looks its user up, and the database's host.
    tree.write(root / "etc/passwd", f"nonroot:x:{USER}:{USER}::/{HOME}:/sbin/nologin\n")
    tree.write(root / "etc/group", f"nonroot:x:{USER}:\n")
    tree.write(root / "etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n")
    for writable in ("tmp", HOME):
        (root / writable).mkdir(parents=True)
        (root / writable).chmod(0o1777)


def build(binary: Path, folder: Path) -> Path:
    version = read_version(binary)
    archive = folder / f"opblame-{version}-{system.architecture()}.oci.tar"
    with tree.staging_folder() as stage:
        _fill(stage / "root", binary)
        layout = stage / "layout"
        image = f"--image={layout}:{version}"
        system.output("umoci", "init", f"--layout={layout}")
        system.output("umoci", "new", image)
        tree.write_tar(stage / "layer.tar", stage / "root")
        system.output("umoci", "raw", "add-layer", image, stage / "layer.tar")
        settings = [
            f"--architecture={system.architecture()}",
            f"--config.user={USER}:{USER}",
            "--config.entrypoint=/usr/bin/opblame",
            "--config.cmd=serve",
            f"--config.env=HOME=/{HOME}",
            "--config.env=OPBLAME_LISTEN=0.0.0.0:7464",
            f"--config.workingdir=/{HOME}",
            "--config.exposedports=7464/tcp",
            "--config.label=org.opencontainers.image.title=opblame",
            f"--config.label=org.opencontainers.image.version={version}",
        ]
        system.output("umoci", "config", "--no-history", image, *settings)
        system.output("umoci", "gc", f"--layout={layout}")
        tree.write_tar(archive, layout)
    return archive


if __name__ == "__main__":
    print(build(Path(sys.argv[1]), Path(sys.argv[2])))

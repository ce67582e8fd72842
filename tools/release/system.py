"""What the binary takes from the Debian system that built it."""

import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).parents[2]

# The PostgreSQL store loads this with dlopen, so ldd does not list it.
LIBPQ = "libpq.so.5"
LIBPQ_PACKAGE = "libpq5"
GLIBC_PACKAGE = "libc6"


@dataclass(frozen=True, order=True)
class Package:
    name: str
    source: str
    source_version: str


def output(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.check_output(command, text=True, cwd=cwd)


def architecture() -> str:
    """As Debian and OCI both spell it: amd64 or arm64."""
    return output("dpkg", "--print-architecture").strip()


def packages(names: Iterable[str]) -> list[Package]:
    fields = "${Package} ${source:Package} ${source:Version}\n"
    rows = output("dpkg-query", "--show", f"--showformat={fields}", *names).splitlines()
    return sorted({Package(*row.split()) for row in rows})


def compiled_in() -> list[Package]:
    """The packages whose headers, static libraries or .proto files the build uses."""
    text = (PROJECT / "tools/packages.txt").read_text()
    return packages(re.findall(r"^build (\S+-(?:dev|proto))$", text, re.MULTILINE))


def _owners(paths: list[Path]) -> dict[Path, Package]:
    # dpkg knows a file under /lib or under /usr/lib, though one is a link to the other. So half of
    # this search finds nothing.
    endings = {path: str(path.resolve()).removeprefix("/usr") for path in paths}
    places = [top + ending for ending in endings.values() for top in ("", "/usr")]
    found = subprocess.run(["dpkg", "--search", *places], capture_output=True, text=True).stdout
    names = {end: name for name, end in re.findall(r"^([^:\s]+)\S*: (?:/usr)?(.*)", found, re.M)}
    if strangers := [str(path) for path, ending in endings.items() if ending not in names]:
        raise SystemExit(f"no Debian package holds {', '.join(strangers)}, so no licence is known")
    by_name = {package.name: package for package in packages(names.values())}
    return {path: by_name[names[ending]] for path, ending in endings.items()}


def _files(package: str) -> list[Path]:
    return [Path(row) for row in output("dpkg", "-L", f"{package}:{architecture()}").splitlines()]


def glibc_libraries() -> list[Path]:
    """The loader, the C library and its lesser parts."""
    files = _files(GLIBC_PACKAGE)
    [folder] = [path.parent for path in files if path.name == "libc.so.6"]
    return [path for path in files if path.parent == folder and path.match("*.so.*")]


def shared_libraries(binary: Path) -> dict[Path, Package]:
    """Every library that `binary` may load, the loader too, and the package that it is from."""
    [libpq] = [str(path) for path in _files(LIBPQ_PACKAGE) if path.name == LIBPQ]
    listed = output("ldd", binary, libpq)
    if missing := re.findall(r"(\S+) => not found", listed):
        raise SystemExit(f"{binary} needs libraries that are missing: {', '.join(missing)}")
    paths = sorted({libpq, *re.findall(r"(/\S+) \(0x", listed)})
    return _owners([Path(path) for path in paths])

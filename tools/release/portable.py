"""The binary as the tarball and the wheel carry it, to run on an older system than built it."""

from pathlib import Path

from tools.release import system, tree

# The oldest glibc that the launcher is tested on.
GLIBC = (2, 28)


def _add_launcher(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    source = system.PROJECT / "tools/release/launcher.cc"
    system.output("g++", "-std=c++20", "-O2", "-s", "-Wl,--as-needed", "-o", path, source)


def _add_glibc(folder: Path, binary: Path) -> None:
    # All of it, since the host's NSS modules would otherwise load old parts into the new whole.
    loader = Path(system.output("patchelf", "--print-interpreter", binary).strip())
    for path in system.glibc_libraries():
        # A process is named after the file that was run, which is the loader.
        tree.write(folder / ("opblame" if path.name == loader.name else path.name), path, 0o755)


def add_binary(prefix: Path, binary: Path) -> None:
    """With every library that it loads, and their licences."""
    folder = prefix / "lib/opblame"
    tree.add_binary(folder, binary)
    # Unlike RUNPATH, the older RPATH holds for the libraries' own dependencies too, and comes
    # before LD_LIBRARY_PATH.
    system.output("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", folder / "opblame")
    libraries = system.shared_libraries(binary)
    for path, owner in libraries.items():
        if owner.name != system.GLIBC_PACKAGE:
            tree.write(folder / path.name, path)
    _add_glibc(folder / "glibc", binary)
    _add_launcher(prefix / "bin/opblame")
    tree.add_licences(prefix, set(libraries.values()))

"""Writes the files that the packages and the image have in common."""

import gzip
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tools.release import completion, system
from tools.release.man_page import man_page
from tools.release.manual import read_command, read_version

_COMMON_LICENCES = Path("/usr/share/common-licenses")


@contextmanager
def staging_folder() -> Iterator[Path]:
    """A temporary folder for files that every user will be able to read."""
    umask = os.umask(0o022)
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
    finally:
        os.umask(umask)


def write(path: Path, content: str | bytes | Path, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Path):
        shutil.copyfile(content, path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    path.chmod(mode)


def write_tar(archive: Path, folder: Path, member: str = ".") -> None:
    """Compressed if its name says so. Root owns the files, whoever built them."""
    options = ["--auto-compress", "--sort=name", "--owner=0", "--group=0", "--numeric-owner"]
    system.output("tar", "-cf", archive, *options, "-C", folder, member)


def add_binary(folder: Path, binary: Path) -> Path:
    installed = folder / "opblame"
    write(installed, binary, 0o755)
    system.output("strip", installed)
    return installed


def add_manuals(prefix: Path, binary: Path) -> None:
    """The man page, the completion scripts and the .proto files."""
    root = read_command(binary)
    now = int(os.environ.get("SOURCE_DATE_EPOCH", time.time()))
    page = man_page(root, read_version(binary), time.strftime("%F", time.gmtime(now)))
    write(prefix / "share/man/man1/opblame.1.gz", gzip.compress(page.encode(), mtime=0))
    write(prefix / "share/bash-completion/completions/opblame", completion.bash(root))
    write(prefix / "share/zsh/vendor-completions/_opblame", completion.zsh(root))
    write(prefix / "share/fish/vendor_completions.d/opblame.fish", completion.fish(root))
    for file in (system.PROJECT / "proto").rglob("*.proto"):
        write(prefix / "share/opblame" / file.relative_to(system.PROJECT), file)


def add_licences(prefix: Path, bundled: Iterable[system.Package] = ()) -> None:
    """Ours, and those of the packages that are compiled in or `bundled`."""
    folder = prefix / "share/doc/opblame"
    for name in ("LICENSE", "NOTICE"):
        write(folder / name, system.PROJECT / name)
    sources = set()
    for package in [*system.compiled_in(), *bundled]:
        notice = Path("/usr/share/doc") / package.name / "copyright"
        write(folder / "third-party" / f"{package.source}.copyright", notice)
        sources.add(f"{package.source}={package.source_version}\n")
        # Debian's notices cite the common licences and do not quote them.
        for name in re.findall(r"common-licenses/([\w.-]*\w)", notice.read_text(errors="replace")):
            if (_COMMON_LICENCES / name).is_file():
                write(folder / "third-party/common-licenses" / name, _COMMON_LICENCES / name)
    write(folder / "third-party/SOURCES", "".join(sorted(sources)))

"""The commands and their options, read from the binary's own --help so that they cannot drift."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

_SECTION = re.compile(r"[A-Z][\w ]*:")
_FILE_NAMES = {"FILE", "INV", "INPUT", "PATH"}


@dataclass
class Argument:
    """An option, or a positional argument."""

    names: list[str]  # Such as -h and --help, or INPUT.
    value: str  # Such as FILE or auto|always|never. Empty for a flag.
    is_required: bool
    help: str

    @property
    def choices(self) -> list[str]:
        is_list = re.fullmatch(r"[a-z0-9_-]+(\|[a-z0-9_-]+)+", self.value)
        return self.value.split("|") if is_list else []

    @property
    def path_kind(self) -> Literal["file", "folder"] | None:
        words = set(re.findall("[A-Z]+", self.value))
        return "file" if words & _FILE_NAMES else "folder" if "DIR" in words else None


@dataclass
class Command:
    path: list[str]  # Such as opblame, aoa, check.
    summary: str
    usage: str = ""
    positionals: list[Argument] = field(default_factory=list)
    options: list[Argument] = field(default_factory=list)
    subcommands: list["Command"] = field(default_factory=list)
    footer: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return " ".join(self.path)

    def walk(self) -> Iterator["Command"]:
        yield self
        for command in self.subcommands:
            yield from command.walk()


def _argument(row: str) -> Argument:
    left, _, text = row.partition("  ")
    names, *words = left.split()
    value = [word for word in words if word not in ("REQUIRED", "...")]
    return Argument(names.split(","), value[0] if value else "", "REQUIRED" in words, text.strip())


def read_command(binary: Path, path: tuple[str, ...] = ()) -> Command:
    """The command at `path`, with all those below it."""
    text = subprocess.check_output([binary, *path, "--help"], text=True, env={})
    # A description that is too far right starts, or goes on, on the next line.
    summary, *lines = re.sub(r"\n {4,}", "  ", text).splitlines()
    command = Command(["opblame", *path], summary)
    section = ""
    for line in filter(str.strip, lines):
        if line.startswith("Usage: "):
            command.usage = line.removeprefix("Usage: ")
        elif _SECTION.fullmatch(line) and not line.startswith("Example"):
            section = line
        elif not line.startswith("  ") or command.footer:
            command.footer.append(line)
        elif section == "Positionals:":
            command.positionals.append(_argument(line.strip()))
        elif line.startswith("  -"):
            command.options.append(_argument(line.strip()))
        else:
            command.subcommands.append(read_command(binary, (*path, line.split()[0])))
    return command


def read_version(binary: Path) -> str:
    return subprocess.check_output([binary, "--version"], text=True).split()[-1]

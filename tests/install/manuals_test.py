"""The man page and the completion scripts, in the programs that read them."""

import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest

from tests.install.programs import output
from tools.release import tree
from tools.release.manual import read_command

BINARY = Path(os.environ["OPBLAME"])
MARK = "FINISHED"


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    tree.add_manuals(prefix, BINARY)
    return prefix / "share"


def in_terminal(command, keys, **options):
    """What an interactive shell shows for `keys`, without its escape sequences."""
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(["setsid", "--ctty", *command], **streams, **options) as shell:
        shown = b""
        try:
            # Keys that come before the line editor has started would be the terminal's.
            for awaited, typed in ((b"ready>", keys), (MARK.encode(), "")):
                while awaited not in shown:
                    assert select.select([ours], [], [], 60)[0], shown
                    shown += os.read(ours, 1 << 16)
                os.write(ours, typed.encode())
        finally:
            shell.kill()
            os.close(ours)
            os.close(theirs)
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", shown.decode())


@pytest.fixture(params=["bash", "zsh", "fish"])
def complete(request, share, tmp_path):
    """Gives a line as it is after the tab key."""
    (tmp_path / "profile.json").touch()
    (tmp_path / "project").mkdir()
    env = {"PATH": "/usr/bin:/bin", "HOME": tmp_path, "TERM": "dumb", "LANG": "C.UTF-8"}
    options = {"cwd": tmp_path, "env": env}
    common = f"PS1='ready> '; opblame() {{ echo \"[opblame $*]\"; echo {MARK}; }}\n"
    (tmp_path / ".bashrc").write_text(f"{common}. {share}/bash-completion/completions/opblame\n")
    (tmp_path / ".zshrc").write_text(
        f"{common}fpath+=({share}/zsh/vendor-completions); autoload compinit; compinit -u\n"
    )

    def typed(line):
        shown = in_terminal([request.param, "-i"], f"{line}\t\n", **options)
        return re.search(r"\[(opblame .*)\]", shown)[1].rstrip("/")

    def asked(line):
        script = "source $argv[1]; complete -C $argv[2]"
        file = share / "fish/vendor_completions.d/opblame.fish"
        rows = output("fish", "--no-config", "-c", script, file, line, **options).splitlines()
        start, _, word = line.rpartition(" ")
        found = [row.split("\t")[0].rstrip("/") for row in rows if row.startswith(word)]
        return f"{start} {found[0]}" if len(found) == 1 else line

    return asked if request.param == "fish" else typed


@pytest.mark.parametrize(
    ("line", "added"),
    [
        ("opblame ker", "nels"),
        ("opblame aoa exp", "and"),
        ("opblame --color never aoa check --dest", "ination"),
        ("opblame kernels --dest", ""),
        ("opblame blame x --by mo", "dule"),
        ("opblame blame x --by=mo", "dule"),
        ("opblame blame prof", "ile.json"),
        ("opblame runs --db prof", "ile.json"),
        ("opblame export x --out pro", "ject"),
        ("opblame kernels --top prof", ""),
    ],
)
def test_completion(complete, line, added):
    assert complete(line) == line + added


def test_every_option_in_the_help_is_read(opblame):
    commands = list(read_command(BINARY).walk())
    assert {"opblame serve", "opblame aoa check"} <= {command.name for command in commands}
    for command in commands:
        shown = opblame.text(*command.path[1:], "--help")
        read = [",".join(option.names) for option in command.options]
        assert read == re.findall(r"^  (-\S+)", shown, re.MULTILINE)
        assert all(argument.help for argument in command.positionals + command.options)


def test_the_man_page_is_valid_and_whole(share):
    page = share / "man/man1/opblame.1.gz"
    assert output("mandoc", "-Tlint", "-Wwarning", page) == ""
    words = " ".join(re.sub(".\b", "", output("mandoc", "-Tutf8", page)).split())
    for command in read_command(BINARY).walk():
        assert command.name in words
        for option in command.options:
            assert f"{', '.join(option.names)} {option.value}".strip() in words
            assert " ".join(option.help.split()) in words
    assert "Example: opblame blame" in words

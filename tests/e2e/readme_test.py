"""The commands in the README, the manual and in each --help, run as a reader would type them."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

README = Path("README.md").read_text("utf-8")
PAGES = README + "".join(path.read_text("utf-8") for path in sorted(Path("docs").glob("*.md")))
SESSIONS = re.findall(r"```console\n\$ (.*)\n((?s:.*?))```", PAGES)


@pytest.fixture
def clone(tmp_path):
    """A folder to write in, which has the examples where a clone does."""
    folder = tmp_path / "clone"
    folder.mkdir()
    shutil.copytree("examples", folder / "examples")
    return folder


@pytest.fixture
def shell(opblame, clone, tmp_path):
    """Gives what a command line prints. It must succeed, and warn of nothing."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/opblame").symlink_to(Path(opblame.binary).absolute())
    env = opblame.env | {"PATH": f"{tmp_path / 'bin'}:{opblame.env['PATH']}"}

    def shell(line, status=0):
        result = subprocess.run(
            line, shell=True, cwd=clone, env=env, capture_output=True, encoding="utf-8", timeout=120
        )
        assert (result.returncode, result.stderr) == (status, ""), line
        return result.stdout

    return shell


def helps(opblame, *path):
    """Each command that has none below it, with its help."""
    text = opblame.text(*path, "--help")
    below = re.findall(r"^  (\w+)", text.partition("\nSubcommands:\n")[2], re.MULTILINE)
    if not below:
        yield " ".join(path), text
    for name in below:
        yield from helps(opblame, *path, name)


def test_no_console_block_is_missed():
    assert len(SESSIONS) == PAGES.count("```console") > 1


@pytest.mark.parametrize(("command", "shown"), SESSIONS, ids=[command for command, _ in SESSIONS])
def test_a_console_block_shows_what_is_printed(shell, command, shown):
    # A change of fusion exits with 1, and a change of time alone with 0.
    assert shell(command, status=int("Fusion changed" in shown)) == shown


def test_the_first_command_prints_the_first_block(shell):
    [arguments] = re.findall(r"^\./dev run (.*)", README, re.MULTILINE)
    assert shell(f"opblame {arguments}") == SESSIONS[0][1]


def test_the_export_writes_one_page(shell, clone):
    [command] = re.findall(r"`(opblame export [^`]*)`", README)
    shell(command)
    [page] = (clone / re.search(r"--out (\S+)", command)[1]).iterdir()
    assert page.suffix == ".html"
    assert "torch.softmax(scores, dim=-1)" in page.read_text("utf-8")


def test_every_help_ends_with_an_example_and_those_on_our_files_run(opblame, shell):
    examples = {name: text.strip().splitlines()[-1] for name, text in helps(opblame)}
    assert {"kernels", "aoa check", "serve"} <= examples.keys()
    for name, example in examples.items():
        assert example.startswith(f"Example: opblame {name} ")
    ours = [example for example in examples.values() if " examples/" in example]
    assert ours
    for example in ours:
        line = example.removeprefix("Example: ")
        shell(line, status=int(line.startswith("opblame diff")))  # It finds a change of fusion.

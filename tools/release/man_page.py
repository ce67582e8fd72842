"""opblame(1)."""

from tools.release.manual import Argument, Command

_EXIT_STATUS = {"0": "All is well.", "1": "There are findings.", "2": "It could not do the job."}


def _text(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("`", r"\(ga")
    text = "".join(char if char.isascii() else rf"\[u{ord(char):04X}]" for char in text)
    return r"\&" + text if text.startswith((".", "'")) else text


def _entries(arguments: list[Argument]) -> list[str]:
    lines = []
    for argument in arguments:
        names = ", ".join(rf"\fB{_text(name)}\fR" for name in argument.names)
        value = rf" \fI{_text(argument.value)}\fR" if argument.value else ""
        required = " (required)" if argument.is_required else ""
        lines += [".TP", names + value + required, _text(argument.help)]
    return lines


def _footer(command: Command) -> list[str]:
    return [".PP", ".nf", *map(_text, command.footer), ".fi"] if command.footer else []


def man_page(root: Command, version: str, date: str) -> str:
    """Each command's section leaves out the options that the top of the page has."""
    lines = [f'.TH OPBLAME 1 {date} "opblame {version}" "User Commands"', ".nh", ".ad l"]
    lines += [".SH NAME", r"opblame \- " + _text(root.summary.rstrip("."))]
    lines += [".SH SYNOPSIS", _text(root.usage), *_footer(root)]
    lines += [".SH OPTIONS", *_entries(root.options), ".SH COMMANDS"]
    for command in root.walk():
        if command.subcommands:
            continue
        own = [option for option in command.options if option not in root.options]
        lines += [f".SS {_text(command.usage)}", _text(command.summary) + "."]
        lines += _entries(command.positionals + own) + _footer(command)
    lines.append(".SH EXIT STATUS")
    for status, meaning in _EXIT_STATUS.items():
        lines += [".TP", status, meaning]
    return "\n".join(lines) + "\n"

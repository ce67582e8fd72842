"""Completion scripts for bash, zsh and fish."""

import re
from shlex import quote

from tools.release.manual import Argument, Command

_BASH = """\
_opblame() {{
  local current=$2 previous=$3 command=opblame word words='' paths=''
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case "$command $word" in {commands}) command+=" $word" ;; esac
  done
  # bash splits --name=value at the sign.
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  case $command/$previous/$current in
{cases}
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  [[ -z $paths ]] || compopt -o "$paths"
}}
complete -F _opblame opblame
"""

_FISH = """\
function __opblame_command_is
    set -l found opblame
    for word in (commandline -opc)
        contains -- "$found $word" {commands}; and set found "$found $word"
    end
    test $found = $argv[1]
end
complete -c opblame -f
"""


def _bash_cases(command: Command) -> list[str]:
    def case(endings: list[str], words: list[str], paths: str = "") -> str:
        patterns = " | ".join(f"{quote(command.name)}/{ending}" for ending in endings)
        return f"    {patterns}) words={quote(' '.join(words))} paths={quote(paths)} ;;"

    paths = {"file": "default", "folder": "dirnames", None: ""}
    cases = [
        case([f"{name}/*" for name in option.names], option.choices, paths[option.path_kind])
        for option in command.options
        if option.value
    ]
    flags = [name for option in command.options for name in option.names]
    below = [other.path[-1] for other in command.subcommands]
    return [
        *cases,
        case(["*/-*"], flags),
        case(["*"], below, "default" if command.positionals else ""),
    ]


def bash(root: Command) -> str:
    return _BASH.format(
        commands=" | ".join(quote(command.name) for command in root.walk()),
        cases="\n".join(case for command in root.walk() for case in _bash_cases(command)),
    )


def _zsh_option(name: str, option: Argument) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[][:\\]", r"\\\g<0>", text)

    if not option.value:
        return f"{name}[{escape(option.help)}]"
    actions = {"file": "_files", "folder": "_files -/", None: " "}
    action = f"({' '.join(option.choices)})" if option.choices else actions[option.path_kind]
    return f"*{name}=[{escape(option.help)}]:{escape(option.value)}:{action}"


def _zsh_function(command: Command) -> str:
    function = "_" + "_".join(command.path)
    specs = [_zsh_option(name, option) for option in command.options for name in option.names]
    if command.subcommands:
        specs += ["1:command:->command", "*::argument:->argument"]
    elif command.positionals:
        specs.append("*:file:_files")
    body = "  _arguments -C " + " \\\n    ".join(map(quote, specs))
    if command.subcommands:
        rows = " ".join(quote(f"{other.path[-1]}:{other.summary}") for other in command.subcommands)
        body = f"""\
  local curcontext=$curcontext state state_descr line ret=1 commands=({rows})
  local -A opt_args
{body} && ret=0
  case $state in
    command) _describe command commands && ret=0 ;;
    argument) _call_function ret {function}_$words[1] ;;
  esac
  return ret"""
    return f"{function}() {{\n{body}\n}}\n"


def zsh(root: Command) -> str:
    return "\n".join(["#compdef opblame", *map(_zsh_function, root.walk()), '_opblame "$@"\n'])


def _fish_option(option: Argument) -> str:
    words = [
        f"-l {name[2:]}" if name.startswith("--") else f"-s {name[1:]}" for name in option.names
    ]
    if option.choices:
        words.append("-x -a " + quote(" ".join(option.choices)))
    elif option.value:
        kinds = {"file": "-r -F", "folder": "-x -a '(__fish_complete_directories)'", None: "-x"}
        words.append(kinds[option.path_kind])
    return " ".join([*words, "-d", quote(option.help)])


def fish(root: Command) -> str:
    script = _FISH.format(commands=" ".join(quote(command.name) for command in root.walk()))
    for command in root.walk():
        rules = list(map(_fish_option, command.options))
        rules += [f"-a {other.path[-1]} -d {quote(other.summary)}" for other in command.subcommands]
        rules += ["-F"] if command.positionals else []
        condition = f'"__opblame_command_is {quote(command.name)}"'
        script += "".join(f"complete -c opblame -n {condition} {rule}\n" for rule in rules)
    return script

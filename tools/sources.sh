# shellcheck shell=bash
# What ./dev lint and ./dev format share: their tools, and the lists of files.
: "${root:?}"
# shellcheck source=tools/setup.sh
source "$root/tools/setup.sh"

apt_install_for lint
if ! install_conda_tools; then
  echo "dev: most linters come from conda-forge; install micromamba first" >&2
  exit 2
fi
cd "$root" || exit

# Runs the command after `--` on the project's files that match the patterns before it.
for_files() {
  local patterns=() file
  while [[ $1 != -- ]]; do
    patterns+=("$1")
    shift
  done
  shift
  git ls-files -z --cached --others --exclude-standard "${patterns[@]}" |
    while IFS= read -r -d '' file; do [[ ! -f $file ]] || printf '%s\0' "$file"; done |
    xargs -0 -r "$@"
}

for_cpp() { for_files '*.cc' '*.h' -- "$@"; }
for_starlark() { for_files WORKSPACE '*BUILD' '*.bzl' '*.bazel' -- "$@"; }

#!/usr/bin/env bash
# Formats the code in place.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=tools/sources.sh
source "$root/tools/sources.sh"

for_cpp clang-format-19 -i
for_starlark "$OPBLAME_TOOLS/buildifier" -lint=fix
for_files '*.proto' -- -n1 "$OPBLAME_TOOLS/buf" format --write
for_files '*.py' -- "$OPBLAME_TOOLS/ruff" format --quiet

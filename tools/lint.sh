#!/usr/bin/env bash
# Runs every linter. Any warning fails. Targets, if given, narrow clang-tidy alone.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=tools/sources.sh
source "$root/tools/sources.sh"

for_cpp clang-format-19 --dry-run --Werror
for_starlark "$OPBLAME_TOOLS/buildifier" -mode=check -lint=warn
for_files '*.proto' -- -n1 "$OPBLAME_TOOLS/buf" format --diff --exit-code
for_files '*.proto' -- -n1 "$OPBLAME_TOOLS/buf" lint --path
"$OPBLAME_TOOLS/buf" breaking --against tools/release/api.binpb
for_files dev .ci/run '*.sh' -- shellcheck --external-sources
for_files '*.py' -- "$OPBLAME_TOOLS/ruff" format --check --quiet
for_files '*.py' -- "$OPBLAME_TOOLS/ruff" check --quiet
for_files '*.py' ':!tests/' ':!examples/'{eager,graph_break,inductor,jax,tutorial}/ -- \
  "$OPBLAME_TOOLS/mypy" --strict --no-error-summary --explicit-package-bases
for_files '*.js' '*.css' -- "$OPBLAME_TOOLS/biome" lint --error-on-warnings
# The pages' scripts share one scope, so only together do they show an unused or unknown name.
joined=$(mktemp --suffix=.js)
trap 'rm -f "$joined"' EXIT
for_files 'service/*.js' -- cat >"$joined"
"$OPBLAME_TOOLS/biome" lint --error-on-warnings --only=correctness/no{Undeclared,Unused}Variables \
  "$joined"

install_build_tools
apt_install_for test
(($#)) || set -- //...
bazel build --config=tidy --show_result=0 "$@"

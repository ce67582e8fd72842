#!/usr/bin/env bash
# Runs the tests, and ends with a count of test cases.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=tools/setup.sh
source "$root/tools/setup.sh"

install_build_tools
apt_install_for test
install_conda_tools || echo "dev: without micromamba there is no grpcurl; its test is skipped" >&2

(($#)) || set -- //...
events=$(mktemp)
trap 'rm -f "$events"' EXIT
status=0
bazel test --keep_going --test_summary=terse --build_event_json_file="$events" "$@" || status=$?
python3 "$root/tools/count_tests.py" "$events"
exit "$status"

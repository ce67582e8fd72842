#!/usr/bin/env bash
# Times the printer beside OCaml's Format and Python's ast.dump, in about a minute.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$here/../../.." && pwd)
# shellcheck source=tools/setup.sh
source "$root/tools/setup.sh"

install_build_tools
apt_install_for test
apt_install ocaml-nox
cd "$root"
bazel build --show_result=0 --ui_event_filters=-info //tests/bench/printer:printer_bench >&2

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$here/format_peer.ml" "$scratch"
(cd "$scratch" && ocamlopt -unsafe -inline 100 format_peer.ml -o format_peer)
python3 "$here/compare.py" "$root/bazel-bin/tests/bench/printer/printer_bench" \
  "$scratch/format_peer" "$scratch"

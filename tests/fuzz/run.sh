#!/usr/bin/env bash
# Fuzzes the parsers and the RPC handlers one after another, under ASan and UBSan.
#
#   tests/fuzz/run.sh [SECONDS [TARGET...] [-LIBFUZZER_OPTION...]]
#
# Each target gets SECONDS, 300 by default. Corpora grow from run to run in ~/.cache/opblame/fuzz,
# beside the logs and any input that breaks a target. The exit status is 1 if one did.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=tools/setup.sh
source "$root/tools/setup.sh"
cd "$root"

seconds=${1:-300}
if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: tests/fuzz/run.sh [SECONDS [TARGET...] [-LIBFUZZER_OPTION...]]" >&2
  exit 2
fi
targets=() options=()
for argument in "${@:2}"; do
  if [[ $argument == -* ]]; then options+=("$argument"); else targets+=("$argument"); fi
done

install_build_tools
apt_install_for asan
bazel build --config=asan --show_result=0 //tests/fuzz:fuzzer
work=$cache/fuzz
install -D "$(bazel info --config=asan bazel-bin)/tests/fuzz/fuzzer" "$work/fuzzer"
python3 -B -m tests.fuzz.seeds "$work/corpus" "$OPBLAME_SHARED"

((${#targets[@]})) || mapfile -t targets < <("$work/fuzzer" 2>/dev/null)
export ASAN_OPTIONS=external_symbolizer_path=/usr/bin/addr2line
export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
TIMEFORMAT='%0U s of user time and %0S s of system time'
status=0
for target in "${targets[@]}"; do
  log=$work/$target.log
  printf '%s: ' "$target"
  if time "$work/fuzzer" "--target=$target" "-max_total_time=$seconds" -timeout=60 -print_funcs=0 \
    "-artifact_prefix=$work/$target-" "${options[@]}" "$work/corpus/$target" >"$log" 2>&1; then
    grep DONE "$log"
  else
    tail -n 60 "$log"
    status=1
  fi
done
exit "$status"

#!/usr/bin/env bash
# Runs the tests, and ends with a count of test cases.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=tools/setup.sh
source "$root/tools/setup.sh"

install_build_tools
apt_install_for test
install_conda_tools || echo "dev: without micromamba there is no grpcurl; its test is skipped" >&2
conda_install geckodriver geckodriver=0.37.1 ||
  echo "dev: without micromamba there is no geckodriver; the tests in Firefox are skipped" >&2

[[ " $*" == *" "[!-]* ]] || set -- "$@" //... # Options alone name no target.

# Whether the targets may take in a folder. What only its tests need is large, so it can wait.
targets="$*"
is_tested() { [[ $targets == *$1* || $targets =~ (^| |//)(tests/)?\.\.\. ]]; }

if [[ $targets == *--config=asan* ]]; then
  apt_install_for asan
fi
if is_tested tests/clients; then
  install_node_packages examples/clients/node
fi
if is_tested tests/deploy; then
  apt_install_for image tests/deploy
  conda_install kubernetes etcd kubernetes-client=1.34.3 kubernetes-server=1.34.3 ||
    echo "dev: without micromamba there is no kube-apiserver; its tests are skipped" >&2
fi
if is_tested tests/recorder && [[ $targets != *--config=[at]san* ]]; then
  # No one environment can hold them all.
  { conda_install torch python=3.13 pytorch-cpu=2.14.1 &&
    conda_install onnxruntime python=3.13 'onnxruntime=1.24.2=*cpu' &&
    conda_install jax python=3.13 jax=0.9.0 'jaxlib=0.9.0=cpu*'; } ||
    echo "dev: without micromamba there are no frameworks; their tests are skipped" >&2
fi
if is_tested tests/install; then
  apt_install_for package tests/install
  conda_install old-host pip python=3.10 sysroot_linux-64=2.28 ||
    echo "dev: without micromamba there is no old glibc; its tests are skipped" >&2
fi

events=$(mktemp)
trap 'rm -f "$events"' EXIT
status=0
bazel test --keep_going --test_summary=terse --build_event_json_file="$events" "$@" || status=$?
python3 "$root/tools/count_tests.py" "$events"
exit "$status"

# shellcheck shell=bash
# Sets Bazel up to work with no downloads: its rules come from Debian, or are stubs in the cache.
: "${root:?}" "${cache:?}"

# Writes a repository of one file, and prints the option that makes Bazel use it.
stub_repository() {
  local name=$1 file=$2 content=$3 folder=$cache/stubs/$1
  mkdir -p "$(dirname "$folder/$file")"
  touch -a "$folder/WORKSPACE" "$(dirname "$folder/$file")/BUILD"
  [[ -f $folder/$file && $(<"$folder/$file") == "$content" ]] || echo "$content" >"$folder/$file"
  echo "common --override_repository=$name=$folder"
}

# Writes the options for this machine: those on standard input, and those of every Bazel version.
write_local_options() {
  {
    echo "# Written by ./dev."
    echo "common --experimental_repository_disable_download"
    echo "common --override_repository=bazel_skylib=/usr/share/bazel/tools/skylib"
    echo "build --disk_cache=$cache/disk"
    cat
  } >"$root/.bazelrc.local"
}

use_conda_bazel() {
  # Its helpers find their libraries only under this output root, and it needs its own Java.
  bazel_command=("$cache/bazel/bin/bazel-real" "--output_user_root=$cache/bazel/share/bazel"
    "--server_javabase=$cache/bazel/lib/jvm")
  {
    echo "common --noenable_bzlmod"
    echo "common --override_repository=rules_cc=/usr/share/bazel/rules/cc"
    stub_repository rules_python python/defs.bzl "$(printf '%s = native.%s\n' \
      py_binary{,} py_library{,} py_test{,})"
  } | write_local_options
}

# Debian's Bazel 4, which cannot load Debian's rules_cc.
use_debian_bazel() {
  bazel_command=(/usr/bin/bazel)
  {
    echo "common --override_repository=rules_java=/usr/share/bazel/rules/java"
    # Its other sandbox prints pages of debugging output.
    echo "build --spawn_strategy=processwrapper-sandbox,local"
    stub_repository rules_cc cc/defs.bzl "$(printf 'def %s(**k): native.%s(**k)\n' \
      cc_binary{,} cc_import{,} cc_library{,} cc_test{,} cc_toolchain{,} cc_toolchain_suite{,})"
    stub_repository remote_coverage_tools BUILD "$(printf \
      'sh_binary(name = "%s", srcs = ["WORKSPACE"], visibility = ["//visibility:public"])\n' \
      coverage_report_generator lcov_merger)"
  } | write_local_options
}

bazel() {
  local stamp
  stamp=$(stat -c %Y /var/lib/dpkg/status)
  (cd "$root" && OPBLAME_PACKAGES_STAMP=$stamp "${bazel_command[@]}" "$@" </dev/null)
}

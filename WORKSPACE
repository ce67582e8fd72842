workspace(name = "opblame")

load("//tools/bazel:system_libs.bzl", "system_libs")

# rules_cc and bazel_skylib come from Debian: tools/bazel.sh points Bazel at them.
system_libs(name = "system_libs")

load("//tools/bazel:cc.bzl", "cc_library")

# The summary of a profile, which the other folders make, keep and show.
cc_library(
    name = "run",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//service:friends"],
    deps = [
        "//parser/io",
        "//trace",
        "@system_libs//:absl",
    ],
)

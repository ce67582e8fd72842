load("//tools/bazel:cc.bzl", "cc_library")

# Two runs compared rank by rank, with their times. //trace:diff compares each pair.
cc_library(
    name = "compare",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//service:friends"],
    deps = [
        "//parser/lock",
        "//service/ingest",
        "//service/run",
        "//trace:diff",
        "@system_libs//:absl",
    ],
)

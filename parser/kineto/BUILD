load("//tools/bazel:cc.bzl", "cc_library")

# The Chrome trace that torch.profiler exports.
cc_library(
    name = "kineto",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [
        "//parser/io",
        "//parser/json",
        "@system_libs//:absl",
        "@system_libs//:fmt",
    ],
)

load("//tools/bazel:cc.bzl", "cc_library")

# PyTorch's TORCH_TRACE log, its Kineto trace, and the join of the two.
cc_library(
    name = "inductor",
    srcs = [
        "join.cc",
        "kineto.cc",
        "log.cc",
    ] + glob(["internal/*"]),
    hdrs = [
        "join.h",
        "kineto.h",
        "log.h",
    ],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [
        "//parser/io",
        "//parser/json",
        "@system_libs//:absl",
        "@system_libs//:fmt",
        "@system_libs//:md",
    ],
)

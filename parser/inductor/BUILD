load("//tools/bazel:cc.bzl", "cc_library")

# PyTorch's TORCH_TRACE log, and which of its kernels a trace's calls are.
cc_library(
    name = "inductor",
    srcs = [
        "join.cc",
        "kernel_names.cc",
        "log.cc",
    ] + glob(["internal/*"]),
    hdrs = [
        "join.h",
        "kernel_names.h",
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

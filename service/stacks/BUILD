load("//tools/bazel:cc.bzl", "cc_library")

# A run's time as stacks of origins, which the flame graph and pprof both draw.
cc_library(
    name = "stacks",
    srcs = ["stacks.cc"],
    hdrs = ["stacks.h"],
    visibility = ["//service:friends"],
    deps = [
        "//proto:common",
        "//service/run",
        "//trace",
    ],
)

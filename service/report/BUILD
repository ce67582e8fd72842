load("//tools/bazel:cc.bzl", "cc_library")

cc_library(
    name = "picture",
    hdrs = ["picture.h"],
    visibility = ["//service:friends"],
    deps = [
        "//proto:common",
        "//trace",
    ],
)

load("//tests:defs.bzl", "unit_test")
load("//tools/bazel:cc.bzl", "cc_library")

cc_library(
    name = "synthetic_log",
    testonly = True,
    hdrs = ["synthetic_log.h"],
    visibility = ["//tests:__subpackages__"],
    deps = ["@system_libs//:fmt"],
)

unit_test(
    name = "inductor_test",
    deps = [
        ":synthetic_log",
        "//parser/inductor",
        "@system_libs//:fmt",
    ],
)

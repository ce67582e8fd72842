load("//tools/bazel:cc.bzl", "cc_library")

cc_library(
    name = "archive",
    srcs = ["archive.cc"],
    hdrs = ["archive.h"],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [
        "//parser/io",
        "@system_libs//:absl",
        "@system_libs//:archive",
        "@system_libs//:fmt",
    ],
)

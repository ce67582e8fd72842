load("//tools/bazel:cc.bzl", "cc_library")

cc_library(
    name = "spelling",
    srcs = ["spelling.cc"],
    hdrs = ["spelling.h"],
    linkstatic = True,
    visibility = [
        "//parser:__subpackages__",
        "//service/cli:__pkg__",
    ],
)

load("//tools/bazel:cc.bzl", "cc_library")

# The baseline that `opblame lock` writes.
cc_library(
    name = "lock",
    srcs = [
        "read.cc",
        "write.cc",
    ],
    hdrs = ["lock.h"],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [
        "//parser/io",
        "@system_libs//:absl",
        "@system_libs//:fmt",
    ],
)

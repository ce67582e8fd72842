load("//tools/bazel:cc.bzl", "cc_library")

# The layer and profile JSON that trtexec exports.
cc_library(
    name = "tensorrt",
    srcs = [
        "engine.cc",
        "layer_name.cc",
    ],
    hdrs = [
        "engine.h",
        "layer_name.h",
    ],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [
        "//parser/io",
        "//parser/json",
        "@system_libs//:absl",
        "@system_libs//:fmt",
    ],
)

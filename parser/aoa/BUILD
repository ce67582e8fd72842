load("//tools/bazel:cc.bzl", "cc_library")

# Paddle's AOA language for converting checkpoints. Rules go through `syntax`, `expand` and
# `check` in turn; `formats` reads inventories. Start at analysis.h.
cc_library(
    name = "aoa",
    srcs = glob([
        "*.cc",
        "*/*.cc",
        "*/*.h",
    ]),
    hdrs = glob(["*.h"]),
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [
        "//parser/io",
        "//parser/spelling",
        "@system_libs//:absl",
        "@system_libs//:fmt",
        "@system_libs//:rapidjson",
    ],
)

load("//tools/bazel:cc.bzl", "cc_library")

# Files to a run: one source file for each compiler.
cc_library(
    name = "ingest",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//service:friends"],
    deps = [
        "//parser/archive",
        "//parser/inductor",
        "//parser/io",
        "//parser/json",
        "//parser/lock",
        "//parser/msprof",
        "//parser/tensorrt",
        "//parser/xla",
        "//proto:run_file",
        "//service:status_macros",
        "//service/run",
        "//trace",
        "//trace:diff",
        "@system_libs//:absl",
        "@system_libs//:fmt",
        "@system_libs//:protobuf",
    ],
)

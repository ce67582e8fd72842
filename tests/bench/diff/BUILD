load("//tools/bazel:cc.bzl", "cc_binary")

cc_binary(
    name = "diff_bench",
    testonly = True,
    srcs = ["diff_bench.cc"],
    deps = [
        "//trace",
        "//trace:diff",
        "@system_libs//:fmt",
    ],
)

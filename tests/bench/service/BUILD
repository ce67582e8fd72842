load("//tools/bazel:cc.bzl", "cc_binary")

# The clients and the baseline for run.py.
cc_binary(
    name = "wire",
    testonly = True,
    srcs = ["wire.cc"],
    deps = [
        "//proto:services",
        "@system_libs//:fmt",
        "@system_libs//:grpc",
    ],
)

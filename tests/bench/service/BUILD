load("@rules_cc//cc:defs.bzl", "cc_binary")

# The clients and the baseline for run.py.
cc_binary(
    name = "wire",
    testonly = True,
    srcs = ["wire.cc"],
    deps = [
        "//proto:kernels",
        "//proto:runs_grpc",
        "@system_libs//:fmt",
        "@system_libs//:grpc",
    ],
)

load("@rules_cc//cc:defs.bzl", "cc_library")

# The handlers behind gRPC.
cc_library(
    name = "server",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//service:friends"],
    deps = [
        "//parser/io",
        "//proto:health_descriptor",
        "//proto:services",
        "//service:status_macros",
        "//service/api",
        "//service/store",
        "@system_libs//:absl",
        "@system_libs//:fmt",
        "@system_libs//:grpc",
    ],
)

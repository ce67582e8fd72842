load("@rules_cc//cc:defs.bzl", "cc_library")

# The handlers behind gRPC.
cc_library(
    name = "server",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//service:friends"],
    deps = [
        "//parser/io",
        "//proto:analysis_grpc",
        "//proto:aoa_grpc",
        "//proto:export_grpc",
        "//proto:health_descriptor",
        "//proto:printer_grpc",
        "//proto:runs_grpc",
        "//proto:traceback_grpc",
        "//service:status_macros",
        "//service/api",
        "//service/store",
        "@system_libs//:absl",
        "@system_libs//:fmt",
        "@system_libs//:grpc",
    ],
)

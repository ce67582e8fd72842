load("//tools/bazel:cc.bzl", "cc_library")

# The handlers behind gRPC.
cc_library(
    name = "server",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    # Nothing here is hot, and gRPC's headers are slow to optimise.
    copts = ["-O1"],
    linkopts = ["-lcrypto"],
    visibility = ["//service:friends"],
    deps = [
        "//parser/archive",
        "//parser/io",
        "//proto:health_descriptor",
        "//proto:services",
        "//service:status_macros",
        "//service/api",
        "//service/report/views",
        "//service/store",
        "@system_libs//:absl",
        "@system_libs//:fmt",
        "@system_libs//:grpc",
        "@system_libs//:prometheus",
        "@system_libs//:protobuf",
        "@system_libs//:rapidjson",
    ],
)

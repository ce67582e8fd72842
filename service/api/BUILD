load("@rules_cc//cc:defs.bzl", "cc_library")

# The handlers: requests to responses, the same in process and behind gRPC.
cc_library(
    name = "api",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//service:friends"],
    deps = [
        "//parser/aoa",
        "//parser/archive",
        "//parser/io",
        "//parser/layout",
        "//parser/lock",
        "//parser/msprof",
        "//printer",
        "//proto:messages",
        "//service:status_macros",
        "//service/export",
        "//service/html",
        "//service/ingest",
        "//service/pprof",
        "//service/printing",
        "//service/run",
        "//service/stacks",
        "//service/store",
        "//service/views",
        "//trace",
        "//trace:diff",
        "@system_libs//:absl",
        "@system_libs//:fmt",
        "@system_libs//:protobuf",
    ],
)

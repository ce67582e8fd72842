load("@rules_cc//cc:defs.bzl", "cc_library")

# Keeps runs.
cc_library(
    name = "store",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-ldl"],
    visibility = ["//service:friends"],
    deps = [
        "//parser/io",
        "//parser/json",
        "//service:status_macros",
        "//service/run",
        "//trace",
        "@system_libs//:absl",
        "@system_libs//:fmt",
        "@system_libs//:sqlite",
    ],
)

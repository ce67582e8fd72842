load("//tools/bazel:cc.bzl", "cc_library")

# A run as a profile for pprof.
cc_library(
    name = "pprof",
    srcs = ["pprof.cc"],
    hdrs = ["pprof.h"],
    visibility = ["//service:friends"],
    deps = [
        "//printer",
        "//proto:pprof",
        "//service/report:picture",
        "//trace",
        "@system_libs//:absl",
        "@system_libs//:fmt",
        "@system_libs//:protobuf",
        "@system_libs//:zlib",
    ],
)

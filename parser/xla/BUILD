load("//tools/bazel:cc.bzl", "cc_library")

# XLA profiles (*.xplane.pb) and optimised HLO text.
cc_library(
    name = "xla",
    srcs = [
        "hlo_proto.cc",
        "hlo_text.cc",
        "internal/frame_table.cc",
        "internal/frame_table.h",
        "internal/streamed_wire.h",
        "internal/wire.h",
        "origin.cc",
        "programs.cc",
        "xplane.cc",
    ],
    hdrs = [
        "module.h",
        "origin.h",
        "programs.h",
        "xplane.h",
    ],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [
        "//parser/io",
        "@system_libs//:absl",
        "@system_libs//:fmt",
    ],
)

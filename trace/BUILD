load("//tools/bazel:cc.bzl", "cc_library")

# The provenance graph. It knows no file format.
cc_library(
    name = "trace",
    srcs = [
        "blame.cc",
        "chains.cc",
        "graph.cc",
        "internal/string_pool.cc",
        "internal/string_pool.h",
        "traceback.cc",
    ],
    hdrs = [
        "blame.h",
        "chains.h",
        "graph.h",
        "traceback.h",
    ],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = ["@system_libs//:absl"],
)

# Comparing two graphs.
cc_library(
    name = "diff",
    srcs = [
        "diff.cc",
        "outline.cc",
    ] + glob(["internal/diff/*"]),
    hdrs = [
        "diff.h",
        "outline.h",
    ],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [
        ":trace",
        "@system_libs//:absl",
    ],
)

load("//tools/bazel:cc.bzl", "cc_library")

# From the parser's records of documents and trees to the printer's objects.
cc_library(
    name = "printing",
    srcs = [
        "doc.cc",
        "tree.cc",
    ],
    hdrs = [
        "doc.h",
        "tree.h",
    ],
    visibility = [
        "//service:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//parser/io",
        "//parser/layout",
        "//parser/python",
        "//printer",
        "@system_libs//:absl",
        "@system_libs//:fmt",
    ],
)

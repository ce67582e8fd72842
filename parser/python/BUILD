load("//tools/bazel:cc.bzl", "cc_library")

# Reads what Python's ast.dump prints.
cc_library(
    name = "python",
    srcs = [
        "ast_dump.cc",
        "internal/scanner.cc",
        "internal/scanner.h",
    ],
    hdrs = ["ast_dump.h"],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [
        "//parser/io",
        "//parser/layout",
        "@system_libs//:absl",
        "@system_libs//:fmt",
        "@system_libs//:utf8proc",
    ],
)

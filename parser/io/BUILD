load("//tools/bazel:cc.bzl", "cc_library")

cc_library(
    name = "io",
    srcs = [
        "copies.cc",
        "file.cc",
        "problems.cc",
        "spool.cc",
        "stream.cc",
        "syntax_error.cc",
        "text.cc",
        "window.cc",
    ],
    hdrs = [
        "copies.h",
        "file.h",
        "problems.h",
        "spool.h",
        "stream.h",
        "syntax_error.h",
        "text.h",
        "window.h",
    ],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [
        "@system_libs//:absl",
        "@system_libs//:archive",
        "@system_libs//:fmt",
        "@system_libs//:icu",
        "@system_libs//:isal",
        "@system_libs//:utf8proc",
    ],
)

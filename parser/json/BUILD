load("//tools/bazel:cc.bzl", "cc_library")

cc_library(
    name = "json",
    srcs = [
        "cursor.cc",
        "lanes.cc",
        "lanes.h",
        "list_reader.cc",
        "numbers.cc",
        "templates.cc",
        "trace_event.cc",
    ],
    hdrs = [
        "cursor.h",
        "list_reader.h",
        "numbers.h",
        "templates.h",
        "trace_event.h",
    ],
    linkstatic = True,
    visibility = [
        "//parser:__subpackages__",
        "//service/ingest:__pkg__",
        "//service/store:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//parser/io",
        "@system_libs//:absl",
        "@system_libs//:utf8proc",
    ],
)

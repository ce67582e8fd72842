load("//tests:defs.bzl", "unit_test")

unit_test(
    name = "trace_test",
    srcs = [
        "blame_test.cc",
        "chains_test.cc",
    ],
    deps = ["//trace"],
)

unit_test(
    name = "diff_test",
    srcs = [
        "diff_property_test.cc",
        "diff_test.cc",
        "sketch.h",
    ],
    deps = [
        "//trace",
        "//trace:diff",
    ],
)

load("//tests:defs.bzl", "unit_test")

unit_test(
    name = "trace_test",
    srcs = [
        "blame_test.cc",
        "chains_test.cc",
    ],
    deps = ["//trace"],
)

load("//tests:defs.bzl", "unit_test")

unit_test(
    name = "kineto_test",
    srcs = [
        "names_test.cc",
        "trace_test.cc",
    ],
    deps = [
        "//parser/kineto",
        "@system_libs//:fmt",
    ],
)

load("//tests:defs.bzl", "unit_test")

unit_test(
    name = "xla_test",
    deps = [
        "//parser/xla",
        "@system_libs//:fmt",
    ],
)

load("//tests:defs.bzl", "unit_test")

unit_test(
    name = "json_test",
    deps = [
        "//parser/json",
        "@system_libs//:fmt",
    ],
)

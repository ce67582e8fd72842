load("//tests:defs.bzl", "unit_test")

unit_test(
    name = "tensorrt_test",
    deps = [
        "//parser/tensorrt",
        "@system_libs//:fmt",
    ],
)

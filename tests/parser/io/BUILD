load("//tests:defs.bzl", "unit_test")

unit_test(
    name = "io_test",
    deps = ["//parser/io"],
)

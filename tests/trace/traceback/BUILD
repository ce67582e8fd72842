load("//tests:defs.bzl", "unit_test")

unit_test(
    name = "traceback_test",
    deps = ["//trace"],
)

load("//tests:defs.bzl", "command_test")

command_test(
    name = "aoa_test",
    srcs = ["aoa_test.py"],
    data = ["//examples/aoa"],
)

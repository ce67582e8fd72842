load("//tests:defs.bzl", "command_test")

command_test(
    name = "traces_test",
    srcs = ["traces_test.py"],
    tags = ["external"],
)

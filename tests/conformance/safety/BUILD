load("//tests:defs.bzl", "command_test")

command_test(
    name = "cases_test",
    srcs = ["cases_test.py"],
    tags = ["external"],
)

load("//tests:defs.bzl", "command_test", "unit_test")

# Captures are far easier to write and damage from Python, so these go through the command.
command_test(
    name = "msprof_test",
    srcs = glob(["*_test.py"]),
    data = ["helpers.py"],
)

unit_test(
    name = "large_test",
    deps = ["//parser/msprof"],
)

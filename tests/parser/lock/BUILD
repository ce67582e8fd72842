load("//tests:defs.bzl", "unit_test")

unit_test(
    name = "lock_test",
    deps = [
        "//parser/io",
        "//parser/lock",
    ],
)

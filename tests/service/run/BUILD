load("//tests:defs.bzl", "unit_test")

unit_test(
    name = "ranks_test",
    deps = [
        "//service/run",
        "//trace",
    ],
)

load("//tests:defs.bzl", "unit_test")

unit_test(
    name = "printing_test",
    deps = [
        "//printer",
        "//service/report/printing",
    ],
)

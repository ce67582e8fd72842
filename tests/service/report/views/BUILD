load("//tests:defs.bzl", "unit_test")

unit_test(
    name = "kernel_names_test",
    deps = [
        "//service/report/views",
    ],
)

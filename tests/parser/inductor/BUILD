load("//tests:defs.bzl", "unit_test")

unit_test(
    name = "inductor_test",
    deps = [
        "//parser/inductor",
        "@system_libs//:fmt",
    ],
)

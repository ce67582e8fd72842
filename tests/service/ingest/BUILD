load("//tests:defs.bzl", "unit_test")

unit_test(
    name = "pytorch_test",
    deps = [
        "//service/ingest",
        "//tests/parser/inductor:synthetic_log",
        "@system_libs//:fmt",
    ],
)

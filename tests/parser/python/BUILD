load("//tests:defs.bzl", "unit_test")

unit_test(
    name = "ast_dump_test",
    deps = ["//parser/python"],
)

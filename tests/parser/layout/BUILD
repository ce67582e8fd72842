load("//tests:defs.bzl", "unit_test")

unit_test(
    name = "json_forms_test",
    deps = ["//parser/layout"],
)

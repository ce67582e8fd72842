load("//tests:defs.bzl", "conformance_test")

conformance_test(
    name = "printer_cases_test",
    deps = [
        "//parser/io",
        "//printer",
        "//service/printing",
        "@system_libs//:rapidjson",
    ],
)

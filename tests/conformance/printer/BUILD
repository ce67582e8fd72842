load("//tests:defs.bzl", "command_test", "conformance_test")

conformance_test(
    name = "printer_cases_test",
    deps = [
        "//parser/io",
        "//printer",
        "//service/report/printing",
        "@system_libs//:rapidjson",
    ],
)

command_test(
    name = "commands_test",
    size = "large",
    srcs = ["commands_test.py"],
    tags = ["external"],
)

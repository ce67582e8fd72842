load("//tests:defs.bzl", "conformance_test")

conformance_test(
    name = "aoa_test",
    srcs = [
        "cases.h",
        "language_test.cc",
        "traceback_test.cc",
    ],
    deps = [
        "//parser/aoa",
        "//trace",
        "@system_libs//:fmt",
        "@system_libs//:md",
        "@system_libs//:rapidjson",
    ],
)

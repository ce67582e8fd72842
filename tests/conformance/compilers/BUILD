load("//tests:defs.bzl", "conformance_test")

conformance_test(
    name = "readers_test",
    deps = [
        "//parser/inductor",
        "//parser/xla",
    ],
)

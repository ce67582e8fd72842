load("//tests:defs.bzl", "command_test")

command_test(
    name = "released_test",
    srcs = ["released_test.py"],
    data = [
        "//examples/ascend",
        "//examples/inductor",
        "//examples/jax",
    ],
    # Under root, PostgreSQL must become another user, which the sandbox does not have.
    tags = [
        "external",
        "no-sandbox",
    ],
)

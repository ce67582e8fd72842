load("//tests:defs.bzl", "command_test")

command_test(
    name = "clients_test",
    srcs = ["clients_test.py"],
    data = [
        "//examples/ascend",
        "//examples/clients",
        "//tests/deploy:certificates.py",
        "//tests/install:helpers",
    ],
)

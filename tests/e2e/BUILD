load("//tests:defs.bzl", "command_test")

[
    command_test(
        name = name,
        srcs = [name + ".py"],
        data = ["//examples/ascend"],
    )
    for name in [
        "commands_test",
        "server_test",
        "store_test",
    ]
]

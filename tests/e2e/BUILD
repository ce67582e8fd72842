load("//tests:defs.bzl", "command_test")

[
    command_test(
        name = name,
        srcs = [name + ".py"],
        data = ["//examples/ascend"],
    )
    for name in [
        "client_test",
        "commands_test",
        "printer_test",
        "export_test",
        "inputs_test",
        "server_test",
        "store_test",
    ]
]

command_test(
    name = "compilers_test",
    srcs = ["compilers_test.py"],
    data = [
        "//docs/compilers:other.md",
        "//examples/inductor",
        "//examples/jax",
    ],
)

command_test(
    name = "saved_forms_test",
    srcs = ["saved_forms_test.py"],
    data = [
        "//examples/aoa",
        "//examples/ascend",
        "//examples/inductor",
    ],
)

command_test(
    name = "readme_test",
    srcs = ["readme_test.py"],
    data = [
        "//:README.md",
        "//docs:pages",
        "//examples/aoa",
        "//examples/ascend",
        "//examples/eager",
        "//examples/graph_break",
        "//examples/inductor",
        "//examples/jax",
        "//examples/tutorial",
    ],
)

load("//tests:defs.bzl", "command_test")

exports_files(["runs.py"])

[
    command_test(
        name = name,
        srcs = [name + ".py"],
        data = [
            "runs.py",
            "version1.lock",
            "//examples/ascend",
            "//examples/inductor",
            "//examples/jax",
        ],
    )
    for name in [
        "diff_test",
        "lock_test",
    ]
]

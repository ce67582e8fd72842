load("//tests:defs.bzl", "command_test")

[
    command_test(
        name = name,
        srcs = [name + ".py"],
        data = [
            "conftest.py",
            "synthetic.py",
            "//examples/ascend",
            "//examples/eager",
            "//examples/inductor",
            "//examples/jax",
        ],
        tags = ["browser"] if name.endswith("_page_test") else [],
    )
    for name in [
        "diff_page_test",
        "export_test",
        "pprof_test",
        "run_page_test",
    ]
]

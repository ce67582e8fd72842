load("//tests:defs.bzl", "command_test")

[
    command_test(
        name = name,
        srcs = [name + ".py"],
        data = [
            "conftest.py",
            "synthetic.py",
            "//examples/ascend",
            "//examples/inductor",
            "//examples/jax",
        ],
    )
    for name in [
        "diff_page_test",
        "export_test",
        "pprof_test",
        "run_page_test",
    ]
]

load("//tests:defs.bzl", "command_test")

DATA = [
    "synthetic.py",
    "//examples/ascend",
    "//examples/eager",
    "//examples/graph_break",
    "//examples/inductor",
    "//examples/jax",
    "//tests/e2e/pytorch:writer.py",
]

[
    command_test(
        name = name,
        srcs = [name + ".py"],
        data = DATA,
    )
    for name in [
        "export_test",
        "pprof_test",
    ]
]

# One target, so that each browser starts once.
command_test(
    name = "page_test",
    srcs = glob(["*_page_test.py"]),
    data = DATA + [
        "audit.js",
        "browsers.py",
        "conftest.py",
        "page.py",
        "words.py",
    ],
    tags = ["browser"],
)

load("//tests:defs.bzl", "command_test")

[
    command_test(
        name = source[:-len(".py")],
        srcs = [source],
        data = [
            "conftest.py",
            "inputs.py",
            "//examples/ascend",
        ],
    )
    for source in glob(["*_test.py"])
]

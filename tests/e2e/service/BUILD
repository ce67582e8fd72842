load("//tests:defs.bzl", "command_test")

[
    command_test(
        name = source[:-len(".py")],
        srcs = [source],
        data = [
            "conftest.py",
            "relay.py",
            "runs.py",
            "//examples/ascend",
            "//examples/eager",
            "//examples/inductor",
            "//examples/jax",
            "//tests/e2e/pytorch:traces",
            "//tests/e2e/pytorch:writer.py",
            "//tests/e2e/released:1.0.0/store.db.gz",
        ],
        # Under root, PostgreSQL must become another user, which the sandbox does not have.
        tags = ["no-sandbox"],
    )
    for source in glob(["*_test.py"])
]

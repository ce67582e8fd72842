load("//tests:defs.bzl", "command_test")

exports_files(["1.0.0/store.db.gz"])

command_test(
    name = "released_test",
    srcs = glob(["*_test.py"]),
    data = glob(["*.*.*/**"]) + [
        "write.py",
        "//examples/ascend",
        "//tests/e2e/nsight:writer.py",
    ],
    # Under root, PostgreSQL must become another user, which the sandbox does not have.
    tags = ["no-sandbox"],
)

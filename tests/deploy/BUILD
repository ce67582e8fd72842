load("//tests:defs.bzl", "command_test")

exports_files(["certificates.py"])

command_test(
    name = "image_test",
    timeout = "long",
    srcs = ["image_test.py"],
    data = [
        "certificates.py",
        "containers.py",
        "//deploy",
        "//examples/ascend",
        "//tests/install:helpers",
    ],
    # PostgreSQL will not run as root, and the sandbox has no other user.
    tags = [
        "no-sandbox",
        "packaging",
    ],
)

command_test(
    name = "manifests_test",
    timeout = "long",
    srcs = ["manifests_test.py"],
    data = [
        "//deploy",
        "//tests/install:helpers",
    ],
    # Bazel cannot see that kube-apiserver has been installed, and would keep a skipped result.
    tags = [
        "external",
        "packaging",
    ],
)

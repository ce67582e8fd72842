load("//tests:defs.bzl", "command_test")

filegroup(
    name = "helpers",
    srcs = ["programs.py"],
    visibility = ["//tests:__subpackages__"],
)

[
    command_test(
        name = name,
        timeout = "long",
        srcs = [name + ".py"],
        data = [
            ":helpers",
            "//examples/ascend",
            "//tools/release",
        ],
        tags = tags + ["packaging"],
    )
    for name, tags in {
        "manuals_test": [],
        # It downloads a Debian system, and needs root.
        "minimal_debian_test": [
            "external",
            "local",
            "manual",
        ],
    }.items()
]

command_test(
    name = "packages_test",
    timeout = "long",
    srcs = [
        "hosts_test.py",
        "packages_test.py",
    ],
    data = [
        "conftest.py",
        "hosts.py",
        ":helpers",
        "//examples/aoa",
        "//examples/ascend",
        "//examples/eager",
        "//examples/inductor",
        "//examples/jax",
        "//tools/release",
    ],
    tags = [
        # Bazel cannot see that the old glibc has been installed, and would keep a skipped result.
        "external",
        # Under root, PostgreSQL must become another user, which the sandbox does not have.
        "no-sandbox",
        "packaging",
    ],
)

# It runs Bazel on the checkout itself, which it finds by following its own link.
command_test(
    name = "libraries_test",
    timeout = "eternal",
    srcs = ["libraries_test.py"],
    data = [":helpers"],
    tags = [
        "external",
        "local",
        "packaging",
    ],
)

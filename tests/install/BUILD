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
        "packages_test": [],
    }.items()
]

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

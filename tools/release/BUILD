load("//tools/bazel:cc.bzl", "cc_binary")

# For the linters. portable.py compiles the one that is shipped.
cc_binary(
    name = "launcher",
    srcs = ["launcher.cc"],
)

# All that `./dev package` reads, but the binary.
filegroup(
    name = "release",
    srcs = glob(["*.py"]) + [
        "launcher.cc",
        "//:LICENSE",
        "//:NOTICE",
        "//:README.md",
        "//proto:files",
        "//python:package",
        "//tools:packages.txt",
    ],
    visibility = [
        "//deploy:__pkg__",
        "//tests:__subpackages__",
    ],
)

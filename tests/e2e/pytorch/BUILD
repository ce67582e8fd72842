load("//tests:defs.bzl", "command_test")

exports_files(["writer.py"])

filegroup(
    name = "traces",
    srcs = glob(["traces/**"]),
    visibility = ["//tests:__subpackages__"],
)

[
    command_test(
        name = source[:-len(".py")],
        srcs = [source],
        data = [
            "writer.py",
            ":traces",
        ],
    )
    for source in glob(["*_test.py"])
]

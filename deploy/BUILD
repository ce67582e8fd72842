filegroup(
    name = "deploy",
    srcs = glob(["kubernetes/*"]) + [
        "image.py",
        "//tools/release",
    ],
    visibility = ["//tests:__subpackages__"],
)

filegroup(
    name = "tutorial",
    srcs = glob(["**"]),
    visibility = ["//tests:__subpackages__"],
)

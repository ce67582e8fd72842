filegroup(
    name = "synthetic",
    srcs = glob(["*.py"]),
    visibility = ["//tests:__subpackages__"],
)

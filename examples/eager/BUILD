filegroup(
    name = "eager",
    srcs = glob(["*"]),
    visibility = ["//tests:__subpackages__"],
)

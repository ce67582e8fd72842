filegroup(
    name = "inductor",
    srcs = glob(["*"]),
    visibility = ["//tests:__subpackages__"],
)

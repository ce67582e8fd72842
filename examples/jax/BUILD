filegroup(
    name = "jax",
    srcs = glob(["*"]),
    visibility = ["//tests:__subpackages__"],
)

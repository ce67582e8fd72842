filegroup(
    name = "ascend",
    srcs = glob(["PROF_*/**"]),
    visibility = ["//tests:__subpackages__"],
)

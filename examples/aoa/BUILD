filegroup(
    name = "aoa",
    srcs = glob([
        "*.aoa",
        "*.tsv",
    ]),
    visibility = ["//tests:__subpackages__"],
)

filegroup(
    name = "graph_break",
    srcs = glob(["*"]),
    visibility = ["//tests:__subpackages__"],
)

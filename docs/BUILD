# Tests run the examples in these pages.
filegroup(
    name = "pages",
    srcs = glob(["*.md"]),
    visibility = ["//tests:__subpackages__"],
)

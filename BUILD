exports_files([".clang-tidy"])

alias(
    name = "opblame",
    actual = "//service/cli:opblame",
    visibility = ["//visibility:public"],
)

exports_files([
    ".clang-tidy",
    "LICENSE",
    "NOTICE",
])

alias(
    name = "opblame",
    actual = "//service/cli:opblame",
    visibility = ["//visibility:public"],
)

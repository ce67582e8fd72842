exports_files([
    ".clang-tidy",
    "LICENSE",
    "NOTICE",
    "README.md",
])

alias(
    name = "opblame",
    actual = "//service/cli:opblame",
    visibility = ["//visibility:public"],
)

load("//tools/bazel:cc.bzl", "cc_library")

# Documents and trees as flat records, and the readers of their JSON forms.
cc_library(
    name = "layout",
    srcs = [
        "doc_json.cc",
        "internal/json.cc",
        "internal/json.h",
        "tree_json.cc",
    ],
    hdrs = [
        "doc_json.h",
        "records.h",
        "tree_json.h",
    ],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [
        "//parser/io",
        "@system_libs//:absl",
        "@system_libs//:fmt",
        "@system_libs//:rapidjson",
    ],
)

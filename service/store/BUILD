load("//tools/bazel:cc.bzl", "cc_library")

_SQL = [
    "check.h",
    "sql.cc",
    "sql.h",
    "sqlite.cc",
    "sqlite.h",
]

# A connection, and SQLite as one. It knows no run.
cc_library(
    name = "sql",
    srcs = [name for name in _SQL if name.endswith(".cc")],
    hdrs = [name for name in _SQL if name.endswith(".h")],
    visibility = ["//service:friends"],
    deps = [
        "//service:status_macros",
        "@system_libs//:absl",
        "@system_libs//:fmt",
        "@system_libs//:sqlite",
    ],
)

# Keeps runs.
cc_library(
    name = "store",
    srcs = glob(
        ["*.cc"],
        exclude = _SQL,
    ),
    hdrs = glob(
        ["*.h"],
        exclude = _SQL,
    ),
    linkopts = ["-ldl"],
    visibility = ["//service:friends"],
    deps = [
        ":sql",
        "//parser/io",
        "//parser/json",
        "//service:status_macros",
        "//service/ingest:run",
        "//trace",
        "@system_libs//:absl",
        "@system_libs//:fmt",
        "@system_libs//:rapidjson",
    ],
)

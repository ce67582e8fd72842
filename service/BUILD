load("//tools/bazel:cc.bzl", "cc_library")

package_group(
    name = "friends",
    packages = [
        "//service/...",
        "//tests/...",
    ],
)

cc_library(
    name = "status_macros",
    hdrs = ["status_macros.h"],
    visibility = [":friends"],
    deps = ["@system_libs//:absl"],
)

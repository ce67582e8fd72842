load("//tools/bazel:cc.bzl", "cc_library")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

cc_library(
    name = "support",
    srcs = ["files.cc"],
    hdrs = [
        "files.h",
        "status_matchers.h",
    ],
    deps = [
        "@system_libs//:absl",
        "@system_libs//:gtest",
    ],
)

filegroup(
    name = "python",
    srcs = glob(["*.py"]) + [
        "//proto:files",
        "//tools/synthetic",
    ],
)

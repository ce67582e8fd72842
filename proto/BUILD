load("//tools/bazel:cc.bzl", "cc_library")
load("//tools/bazel:proto.bzl", "proto_cc_library", "proto_sources")

package(default_visibility = ["//visibility:public"])

proto_cc_library(name = "common")

proto_cc_library(
    name = "aoa",
    has_service = True,
    imports = ["common"],
)

proto_cc_library(
    name = "traceback",
    has_service = True,
    imports = ["common"],
)

proto_cc_library(
    name = "kernels",
    imports = ["common"],
)

proto_cc_library(
    name = "blame",
    imports = ["common"],
)

proto_cc_library(
    name = "chains",
    imports = [
        "common",
        "kernels",
    ],
)

proto_cc_library(
    name = "records",
    imports = ["common"],
)

proto_cc_library(
    name = "run_file",
    imports = [
        "chains",
        "common",
        "kernels",
    ],
)

proto_cc_library(
    name = "summary",
    imports = [
        "blame",
        "common",
        "kernels",
    ],
)

proto_cc_library(
    name = "analysis",
    has_service = True,
    imports = [
        "blame",
        "chains",
        "common",
        "kernels",
        "records",
        "run_file",
        "summary",
    ],
)

proto_cc_library(
    name = "diff",
    has_service = True,
    imports = [
        "blame",
        "common",
        "kernels",
    ],
)

proto_cc_library(
    name = "runs",
    has_service = True,
    imports = ["common"],
)

proto_cc_library(
    name = "printer",
    has_service = True,
    imports = ["common"],
)

proto_cc_library(
    name = "export",
    has_service = True,
    imports = [
        "blame",
        "common",
    ],
)

_SERVICES = [
    "analysis",
    "aoa",
    "diff",
    "export",
    "printer",
    "runs",
    "traceback",
]

cc_library(
    name = "messages",
    deps = [":" + name for name in _SERVICES],
)

# Apart from the messages, so that code which only handles those does not compile gRPC's headers.
cc_library(
    name = "services",
    srcs = ["opblame/v1/%s.grpc.pb.cc" % name for name in _SERVICES],
    hdrs = ["opblame/v1/%s.grpc.pb.h" % name for name in _SERVICES],
    copts = ["-O1"],
    deps = [
        ":messages",
        "@system_libs//:grpc",
    ],
)

proto_sources(
    name = "health_sources",
    src = "@system_libs//:grpc/health/v1/health.proto",
    outs = [
        "grpc/health/v1/health.pb.cc",
        "grpc/health/v1/health.pb.h",
    ],
)

# gRPC's built-in health service has no descriptor, so reflection cannot describe it without this.
cc_library(
    name = "health_descriptor",
    srcs = [":health_sources"],
    includes = ["."],
    deps = ["@system_libs//:protobuf"],
    alwayslink = True,
)

proto_sources(
    name = "pprof_sources",
    src = "pprof/v1/profile.proto",
    outs = [
        "pprof/v1/profile.pb.cc",
        "pprof/v1/profile.pb.h",
    ],
)

cc_library(
    name = "pprof",
    srcs = ["pprof/v1/profile.pb.cc"],
    hdrs = ["pprof/v1/profile.pb.h"],
    includes = ["."],
    visibility = ["//service:friends"],
    deps = ["@system_libs//:protobuf"],
)

filegroup(
    name = "files",
    srcs = glob(["opblame/v1/*.proto"]),
)

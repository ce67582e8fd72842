load("//tools/bazel:cc.bzl", "cc_binary")

# Our side of run.sh.
cc_binary(
    name = "printer_bench",
    testonly = True,
    srcs = ["printer_bench.cc"],
    deps = [
        "//printer",
        "//service/report/printing",
        "//tests/support",
        "@system_libs//:fmt",
    ],
)

load("//tests:defs.bzl", "unit_test")

unit_test(
    name = "printer_test",
    srcs = glob(["*.cc"]),
    deps = ["//printer"],
)

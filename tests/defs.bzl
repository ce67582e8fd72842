"""The shapes that tests take."""

load("@rules_cc//cc:defs.bzl", "cc_test")

def unit_test(name, deps, srcs = None, **kwargs):
    """A GoogleTest program, from `NAME.cc` unless `srcs` is given."""
    cc_test(
        name = name,
        srcs = srcs or [name + ".cc"],
        deps = deps + ["//tests/support", "@system_libs//:gtest_main"],
        **kwargs
    )

def conformance_test(name, deps, **kwargs):
    """A test against the reference data, which Bazel cannot watch, so it is never cached."""
    unit_test(name = name, deps = deps, tags = ["external"], **kwargs)

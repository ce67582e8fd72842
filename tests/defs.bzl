"""The shapes that tests take."""

load("//tools/bazel:cc.bzl", "cc_test")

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

_PYTEST = """#!/bin/sh
export OPBLAME="$PWD/{binary}" PYTHONPATH="$PWD" PYTHONDONTWRITEBYTECODE=1
exec /usr/bin/python3 -m pytest -q -p no:cacheprovider -p tests.support.fixtures -W error \\
  --junitxml="$XML_OUTPUT_FILE" --basetemp="$TEST_TMPDIR/pytest" {sources} "$@"
"""

def _command_test_impl(ctx):
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    sources = " ".join([file.short_path for file in ctx.files.srcs])
    ctx.actions.write(script, _PYTEST.format(binary = ctx.file._binary.short_path, sources = sources), True)
    files = ctx.files.srcs + ctx.files.data + ctx.files._support + [ctx.file._binary]
    return [DefaultInfo(executable = script, runfiles = ctx.runfiles(files))]

command_test = rule(
    implementation = _command_test_impl,
    doc = """Runs the real binary from pytest, with the fixtures of tests/support/fixtures.py.

    Tag it `external` if it reads the reference data.""",
    attrs = {
        "data": attr.label_list(allow_files = True),
        "srcs": attr.label_list(allow_files = [".py"]),
        "_binary": attr.label(default = "//service/cli:opblame", allow_single_file = True),
        "_support": attr.label(default = "//tests/support:python"),
    },
    test = True,
)

load("@rules_cc//cc:defs.bzl", "cc_binary")

# libraries_test.py copies this folder out, as a project of its own.
[
    cc_binary(
        name = library + "_user",
        srcs = [library + "_user.cc"],
        deps = ["@opblame//" + library],
    )
    for library in [
        "parser",
        "printer",
        "trace",
    ]
]

cc_binary(
    name = "ingest_user",
    srcs = ["ingest_user.cc"],
    deps = ["@opblame//service/ingest"],
)

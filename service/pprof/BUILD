load("@rules_cc//cc:defs.bzl", "cc_library")

# Runs as pprof profiles.
cc_library(
    name = "pprof",
    visibility = ["//service:friends"],
)

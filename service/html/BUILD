load("@rules_cc//cc:defs.bzl", "cc_library")

# Responses as web pages.
cc_library(
    name = "html",
    visibility = ["//service:friends"],
)

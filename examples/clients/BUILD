filegroup(
    name = "clients",
    srcs = [
        "README.md",
        "node/client.js",
        "node/package-lock.json",
        "python/client.py",
    ],
    visibility = ["//tests:__subpackages__"],
)

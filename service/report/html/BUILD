load("//tools/bazel:cc.bzl", "cc_library")
load(":embed.bzl", "embedded_text")

# A page's scripts share one scope, so each comes after those that it uses.
SHARED_SCRIPTS = [
    "web/dom.js",
    "web/words.js",
    "web/code.js",
    "web/address.js",
    "web/shell.js",
    "web/plain_table.js",
    "web/virtual_list.js",
]

embedded_text(
    name = "assets",
    constants = {
        "kDiffBody": ["web/diff.html"],
        "kDiffScript": SHARED_SCRIPTS + [
            "web/diff_model.js",
            "web/change_picture.js",
            "web/diff_details.js",
            "web/diff.js",
        ],
        "kDiffStyle": [
            "web/shell.css",
            "web/diff.css",
        ],
        "kRunBody": ["web/run.html"],
        "kRunScript": SHARED_SCRIPTS + [
            "web/columns.js",
            "web/run_model.js",
            "web/view.js",
            "web/search.js",
            "web/rates.js",
            "web/summary.js",
            "web/filters.js",
            "web/flame_tree.js",
            "web/flame.js",
            "web/sorted_table.js",
            "web/source_rows.js",
            "web/blame_pane.js",
            "web/kernel_pane.js",
            "web/chains.js",
            "web/detail_pane.js",
            "web/run.js",
        ],
        "kRunStyle": [
            "web/shell.css",
            "web/summary.css",
            "web/flame.css",
            "web/run.css",
        ],
        "kShell": ["web/shell.html"],
    },
    namespace = "opblame::html",
)

# Self-contained web pages. C++ writes their data, and the files in web/ draw it.
cc_library(
    name = "html",
    srcs = glob(["*.cc"]) + [":assets"],
    hdrs = glob(["*.h"]),
    visibility = ["//service:friends"],
    deps = [
        "//printer",
        "//proto:common",
        "//proto:diff",
        "//proto:export",
        "//proto:summary",
        "//service/report:picture",
        "//service/report/views",
        "//trace",
        "@system_libs//:absl",
        "@system_libs//:fmt",
        "@system_libs//:md",
        "@system_libs//:protobuf",
        "@system_libs//:rapidjson",
    ],
)

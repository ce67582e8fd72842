config_setting(
    name = "static_deps",
    define_values = {"deps": "static"},
    visibility = ["//visibility:public"],
)

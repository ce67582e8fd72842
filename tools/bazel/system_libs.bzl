"""`@system_libs`: the libraries and code generators installed on this machine."""

_ABSL = [
    "absl_cleanup",
    "absl_flat_hash_map",
    "absl_flat_hash_set",
    "absl_hash",
    "absl_status",
    "absl_statusor",
    "absl_strings",
    "absl_time",
]

# Target name to pkg-config packages.
_LIBRARIES = {
    "absl": _ABSL,
    "archive": ["libarchive"],
    "cli11": ["CLI11"],
    "fmt": ["fmt"],
    "grpc": ["grpc++", "protobuf"],
    "gtest": ["gmock"],
    "gtest_main": ["gmock_main"],
    "icu": ["icu-uc"],
    "isal": ["libisal"],
    "md": ["libmd"],
    "prometheus": ["prometheus-cpp-core", "prometheus-cpp-pull"],
    "protobuf": ["protobuf"],
    "rapidjson": ["RapidJSON"],
    "sqlite": ["sqlite3"],
    "utf8proc": ["libutf8proc"],
    "zlib": ["zlib"],
}

# gRPC and Abseil are some ninety shared objects, which take longer to load than most commands
# take to run. The rest stay shared, so that they get the system's security updates.
_STATIC_PREFIXES = ["absl_", "address_sorting", "gpr", "grpc", "protobuf", "upb"]

_LIBRARY = """
cc_library(
    name = "{name}",
    linkopts = select({{":static_deps": {static}, "//conditions:default": {shared}}}),
)
"""

# A missing library fails only the targets that use it.
_MISSING = """
genrule(name = "{name}_missing", outs = ["{name}_missing.h"], cmd = "echo '{message}' >&2; false")
cc_library(name = "{name}", hdrs = ["{name}_missing.h"])
"""

def _as_static(flag):
    if any([flag.startswith("-l" + prefix) for prefix in _STATIC_PREFIXES]):
        return "-l:lib%s.a" % flag[2:]
    return flag

def _library(ctx, name, packages):
    # Only gRPC needs its private dependencies named: it alone is static and has some.
    private = ["--static"] if name == "grpc" else []
    result = ctx.execute(["pkg-config", "--libs"] + private + packages)
    if result.return_code != 0:
        return _MISSING.format(name = name, message = "pkg-config cannot find " + " ".join(packages))
    flags = [flag for flag in result.stdout.strip().split(" ") if flag.startswith("-l")]
    if name == "grpc":
        flags = ["-lgrpc++_reflection"] + flags
    return _LIBRARY.format(
        name = name,
        static = ["-Wl,--start-group"] + [_as_static(flag) for flag in flags] + ["-Wl,--end-group"],
        shared = flags,
    )

def _system_libs_impl(ctx):
    files = {
        "bin/grpc_cpp_plugin": ctx.which("grpc_cpp_plugin"),
        "bin/protoc": ctx.which("protoc"),
        "grpc/health/v1/health.proto": ctx.path("/usr/share/grpc-proto/grpc/health/v1/health.proto"),
    }
    for name, path in files.items():
        if path and path.exists:
            ctx.symlink(path, name)
    ctx.file("BUILD", "\n".join([
        'load("@rules_cc//cc:defs.bzl", "cc_library")',
        'package(default_visibility = ["//visibility:public"])',
        'config_setting(name = "static_deps", define_values = {"deps": "static"})',
        "exports_files(%s)" % files.keys(),
    ] + [_library(ctx, name, packages) for name, packages in _LIBRARIES.items()]))

system_libs = repository_rule(
    implementation = _system_libs_impl,
    doc = "Declares one `cc_library` for each installed library that opblame uses.",
    # Changes when ./dev installs a package, so that a running Bazel server looks again.
    environ = ["OPBLAME_PACKAGES_STAMP"],
    local = True,
)

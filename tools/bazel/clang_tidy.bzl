"""Runs clang-tidy as build actions, so that unchanged files are answered from the cache."""

load(":cc.bzl", "UnityInfo")

# Debian's rules_cc does not export it.
_CcInfo = CcInfo  # buildifier: disable=native-cc-info

def _check(ctx, sources, compilation):
    # One unit for the target, so that the system's headers are searched once. It includes the
    # sources, since clang-tidy ignores `#line`.
    unit = ctx.actions.declare_file("_tidy/%s.cc" % ctx.label.name)
    include = '#include "%s"  // NOLINT(bugprone-suspicious-include)\n'
    ctx.actions.write(unit, "".join([include % source.path for source in sources]))
    report = ctx.actions.declare_file("_tidy/%s.txt" % ctx.label.name)
    flags = ctx.actions.args()
    flags.add_all([report, "--quiet", "--config-file", ctx.file._config, unit, "--", "-xc++", "-std=c++20", "-DNDEBUG"])

    # Debian's RapidJSON has a template that does not compile, and that nothing uses.
    flags.add_all(["-fdelayed-template-parsing", "-Wno-delayed-template-parsing-in-cxx20"])
    flags.add_all(compilation.defines, format_each = "-D%s")
    flags.add_all(compilation.quote_includes, before_each = "-iquote")
    flags.add_all(compilation.includes, before_each = "-I")
    flags.add_all(compilation.system_includes, before_each = "-isystem")
    ctx.actions.run_shell(
        inputs = depset(sources + [unit, ctx.file._config], transitive = [compilation.headers]),
        outputs = [report],
        arguments = [flags],
        command = 'report=$1; shift; clang-tidy-19 "$@" >"$report" 2>&1 || { cat "$report"; false; }',
        mnemonic = "ClangTidy",
        progress_message = "Checking %s" % ctx.label,
        use_default_shell_env = True,
    )
    return report

def _clang_tidy_impl(target, ctx):
    if _CcInfo not in target:
        return []
    joined = [each[UnityInfo] for each in getattr(ctx.rule.attr, "srcs", []) if UnityInfo in each]
    sources = [file for each in joined for file in each.sources if file.is_source]
    if not sources:
        return []
    return [OutputGroupInfo(clang_tidy = [_check(ctx, sources, target[_CcInfo].compilation_context)])]

clang_tidy = aspect(
    implementation = _clang_tidy_impl,
    attrs = {"_config": attr.label(default = "//:.clang-tidy", allow_single_file = True)},
)

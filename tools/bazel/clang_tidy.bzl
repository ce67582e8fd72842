"""Runs clang-tidy as build actions, so that unchanged files are answered from the cache."""

# Debian's rules_cc does not export it.
_CcInfo = CcInfo  # buildifier: disable=native-cc-info

def _check(ctx, source, compilation):
    report = ctx.actions.declare_file("_tidy/%s/%s.txt" % (ctx.label.name, source.short_path))
    flags = ctx.actions.args()
    flags.add_all([report, "--quiet", source, "--", "-xc++", "-std=c++20", "-DNDEBUG"])

    # Debian's RapidJSON has a template that does not compile, and that nothing uses.
    flags.add_all(["-fdelayed-template-parsing", "-Wno-delayed-template-parsing-in-cxx20"])
    flags.add_all(compilation.defines, format_each = "-D%s")
    flags.add_all(compilation.quote_includes, before_each = "-iquote")
    flags.add_all(compilation.includes, before_each = "-I")
    flags.add_all(compilation.system_includes, before_each = "-isystem")
    ctx.actions.run_shell(
        inputs = depset([source, ctx.file._config], transitive = [compilation.headers]),
        outputs = [report],
        arguments = [flags],
        command = 'report=$1; shift; clang-tidy-19 "$@" >"$report" 2>&1 || { cat "$report"; false; }',
        mnemonic = "ClangTidy",
        progress_message = "Checking " + source.short_path,
        use_default_shell_env = True,
    )
    return report

def _clang_tidy_impl(target, ctx):
    if _CcInfo not in target or not hasattr(ctx.rule.files, "srcs"):
        return []
    sources = [file for file in ctx.rule.files.srcs if file.is_source and file.extension == "cc"]
    compilation = target[_CcInfo].compilation_context
    return [OutputGroupInfo(clang_tidy = depset([_check(ctx, file, compilation) for file in sources]))]

clang_tidy = aspect(
    implementation = _clang_tidy_impl,
    attrs = {"_config": attr.label(default = "//:.clang-tidy", allow_single_file = True)},
)

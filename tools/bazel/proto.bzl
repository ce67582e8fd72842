"""C++ code from `.proto` files, made with the system's protoc."""

load("@rules_cc//cc:defs.bzl", "cc_library")

def _proto_sources_impl(ctx):
    source = ctx.file.src
    root = "/".join([part for part in [source.owner.workspace_root, source.owner.package] if part])
    import_path = source.path[len(root) + 1:]

    # protoc appends the import path to the folder that it is given.
    out = ctx.outputs.outs[0].path.rsplit("/", import_path.count("/") + 1)[0]
    arguments = ["-I" + root, "-I/usr/include", source.path]
    if ctx.attr.grpc:
        arguments += ["--grpc_out=" + out, "--plugin=protoc-gen-grpc=" + ctx.file._plugin.path]
    else:
        arguments.append("--cpp_out=" + out)
    ctx.actions.run(
        executable = ctx.file._protoc,
        inputs = [source] + ctx.files.imports + ([ctx.file._plugin] if ctx.attr.grpc else []),
        outputs = ctx.outputs.outs,
        arguments = arguments,
        mnemonic = "Protoc",
    )

proto_sources = rule(
    implementation = _proto_sources_impl,
    doc = "Generates the header and source for one file's messages, or for its gRPC services.",
    attrs = {
        "grpc": attr.bool(doc = "Whether to generate services instead of messages."),
        "imports": attr.label_list(allow_files = [".proto"], doc = "The files that `src` imports."),
        "outs": attr.output_list(doc = "The header and the source. Each ends in its import path."),
        "src": attr.label(allow_single_file = [".proto"], mandatory = True),
        "_plugin": attr.label(default = "@system_libs//:bin/grpc_cpp_plugin", allow_single_file = True),
        "_protoc": attr.label(default = "@system_libs//:bin/protoc", allow_single_file = True),
    },
)

def proto_cc_library(name, imports = [], has_service = False):
    """The messages of `opblame/v1/NAME.proto`, and the sources of its service.

    Args:
      name: The file's name, without its folder and extension.
      imports: The same for each file that it imports, directly or not.
      has_service: Whether it defines a service.
    """
    for infix in ["pb", "grpc.pb"] if has_service else ["pb"]:
        proto_sources(
            name = "%s.%s" % (name, infix),
            src = "opblame/v1/%s.proto" % name,
            outs = ["opblame/v1/%s.%s.%s" % (name, infix, end) for end in ["h", "cc"]],
            grpc = infix != "pb",
            imports = ["opblame/v1/%s.proto" % other for other in imports],
        )
    cc_library(
        name = name,
        srcs = ["opblame/v1/%s.pb.cc" % name],
        hdrs = ["opblame/v1/%s.pb.h" % name],
        copts = ["-O1"],
        includes = ["."],
        deps = [":" + other for other in imports] + ["@system_libs//:protobuf"],
    )

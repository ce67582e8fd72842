"""Text files as C++ constants."""

def embedded_text(name, namespace, constants):
    """Generates `NAME.h`, with a `std::string_view` for each constant.

    Args:
      name: The header's name, without its extension.
      namespace: The C++ namespace of the constants.
      constants: For each constant's name, the files whose text it joins, in order.
    """
    commands = ["echo '#pragma once'", "echo '#include <string_view>'"]
    for constant, files in constants.items():
        commands += [
            "printf 'namespace %s { inline constexpr std::string_view %s = R\"embedded('" % (namespace, constant),
            "cat " + " ".join(["$(location %s)" % file for file in files]),
            "echo ')embedded\"; }'",
        ]
    native.genrule(
        name = name,
        srcs = {file: None for files in constants.values() for file in files}.keys(),
        outs = [name + ".h"],
        cmd = "(%s) >$@" % " && ".join(commands),
    )

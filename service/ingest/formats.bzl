"""The list of formats as C++."""

def _format_list_impl(ctx):
    names = ctx.attr.constants
    ctx.actions.write(ctx.outputs.out, """#include "service/ingest/format.h"

namespace opblame::ingest {

extern const Format %s;

std::span<const Format* const> AllFormats() {
  static constexpr const Format* kAll[] = {%s};
  return kAll;
}

}  // namespace opblame::ingest
""" % (", ".join(names), ", ".join(["&" + name for name in names])))

format_list = rule(
    implementation = _format_list_impl,
    doc = "Defines `AllFormats()` of format.h.",
    attrs = {
        "constants": attr.string_list(doc = "The name of each adapter's `Format`."),
        "out": attr.output(),
    },
)

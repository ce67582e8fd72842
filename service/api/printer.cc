#include "service/api/printer.h"

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "parser/io/text.h"
#include "printer/render_tree.h"
#include "service/api/flat_nodes.h"
#include "service/api/render.h"
#include "service/report/printing/doc.h"
#include "service/report/printing/tree.h"

namespace opblame::api {
namespace {

template <typename Record>
using Records = absl::StatusOr<std::vector<Record>>;

// The records of whichever form the input came in.
template <typename Request, typename Record>
Records<Record> ReadRecords(const Context& context, const Request& request,
                            Records<Record> (*read)(std::string_view name, std::string_view text)) {
  const bool has_text = !request.text().empty();
  const bool has_nodes = !request.nodes().empty();
  if (context.files.size() + has_text + has_nodes != 1) {
    return absl::InvalidArgumentError("give exactly one of `text`, `nodes` and a file in `chunk`");
  }
  if (has_nodes) return ToRecords(request.nodes());
  if (has_text) return read("text", request.text());
  const parser::File& file = context.files.front();
  const absl::StatusOr<std::string> text = parser::ReadText(file, kMaxPrinterInputBytes);
  if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
  return read(file.name(), *text);
}

// The records are freed before the output is made.
template <typename Request, typename Record, typename Built>
absl::StatusOr<Built> Load(const Context& context, const Request& request,
                           Records<Record> (*read)(std::string_view name, std::string_view text),
                           absl::StatusOr<Built> (*build)(std::span<const Record>)) {
  ASSIGN_OR_RETURN(const std::vector<Record> records, ReadRecords(context, request, read));
  return build(records);
}

template <typename Request>
absl::StatusOr<printer::RenderOptions> OptionsOf(const Request& request) {
  v1::RenderOptions asked;
  asked.set_format(request.format());
  asked.set_width(request.width());
  ASSIGN_OR_RETURN(printer::RenderOptions options, ToPrinterOptions(asked));
  // Here zero is a width like any other.
  options.width = request.has_width() ? request.width() : printer::RenderOptions().width;
  return options;
}

// All that `render` writes, as valid UTF-8. It is measured first, so that a small input which
// expands past the limits is refused without filling the memory.
absl::StatusOr<std::string> Collect(
    const std::function<absl::Status(const printer::Sink&)>& render) {
  size_t size = 0;
  int64_t line = 1;
  const absl::Status measured = render([&](std::string_view chunk) {
    size += chunk.size();
    line += std::ranges::count(chunk, '\n');
    return absl::OkStatus();
  });
  if (!measured.ok()) {
    return absl::InvalidArgumentError(
        fmt::format("{}; stopped at line {} of the output", std::string(measured.message()), line));
  }
  std::string text;
  text.reserve(size);
  RETURN_IF_ERROR(render([&text](std::string_view chunk) {
    text += parser::ToValidUtf8(chunk);
    return absl::OkStatus();
  }));
  return text;
}

// The limit on output keeps both numbers within 32 bits.
v1::OutputPosition Describe(const printer::Position& position) {
  v1::OutputPosition message;
  message.set_line(static_cast<int32_t>(position.line));
  message.set_column(static_cast<int32_t>(position.column));
  return message;
}

}  // namespace

absl::StatusOr<v1::RenderDocumentResponse> RenderDocument(
    const Context& context, const v1::RenderDocumentRequest& request) {
  ASSIGN_OR_RETURN(const printer::RenderOptions options, OptionsOf(request));
  ASSIGN_OR_RETURN(const printer::Doc doc,
                   Load(context, request, service::ReadDocRecords, service::BuildDoc));
  std::vector<printer::Placement> placements;
  const auto render = [&](const printer::Sink& sink) -> absl::Status {
    ASSIGN_OR_RETURN(placements, printer::RenderTo(sink, doc, options));
    return absl::OkStatus();
  };
  v1::RenderDocumentResponse response;
  ASSIGN_OR_RETURN(*response.mutable_rendered(), Collect(render));
  for (const printer::Placement& placement : placements) {
    v1::DocumentPlacement& added = *response.add_placements();
    added.set_id(static_cast<int32_t>(placement.id));
    *added.mutable_begin() = Describe(placement.begin);
    *added.mutable_end() = Describe(placement.end);
  }
  return response;
}

absl::StatusOr<v1::RenderTreeResponse> RenderTree(const Context& context,
                                                  const v1::RenderTreeRequest& request) {
  ASSIGN_OR_RETURN(const printer::RenderOptions common, OptionsOf(request));
  ASSIGN_OR_RETURN(const printer::Tree tree,
                   Load(context, request, service::ReadTreeRecords, service::BuildTree));
  const printer::TreeOptions options = {
      .style = request.style() == v1::TREE_STYLE_AUTOGRAPH ? printer::TreeStyle::kAutograph
                                                           : printer::TreeStyle::kReadable,
      .format = common.format,
      .width = common.width,
      .max_depth = request.max_depth(),
      .max_items = request.max_items(),
      .hide_empty = request.hide_empty(),
      .hide_annotations = request.hide_annotations(),
  };
  const auto render = [&](const printer::Sink& sink) { return RenderTreeTo(sink, tree, options); };
  v1::RenderTreeResponse response;
  ASSIGN_OR_RETURN(*response.mutable_rendered(), Collect(render));
  return response;
}

}  // namespace opblame::api

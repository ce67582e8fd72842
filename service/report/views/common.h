// What the views share. A view makes a document of a response, to fit a width.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "opblame/v1/common.pb.h"
#include "opblame/v1/kernels.pb.h"
#include "printer/doc.h"
#include "printer/table.h"

namespace opblame::views {

using Problems = google::protobuf::RepeatedPtrField<v1::Problem>;

// The parts that are not empty, with a blank line between them.
printer::Doc Sections(std::vector<printer::Doc> parts);

// The same, a line each.
printer::Doc Lines(std::vector<printer::Doc> parts);

// A muted paragraph.
printer::Doc Remark(std::string_view text);

printer::Column NumberColumn(std::string heading);

// `headline`, and what the answer was worked out from.
printer::Doc Heading(std::string_view headline, const v1::InputSummary& input,
                     const Problems& problems);

// What the reader should know about the input. It may be empty.
printer::Doc InputRemarks(const v1::InputSummary& input);

// Says so if only `shown` of `total` things were listed.
printer::Doc ShownOf(int64_t shown, int64_t total, std::string_view noun);

// A warning for each kind of problem.
printer::Doc ProblemsView(const Problems& problems);

// "error: message", and the like.
printer::Doc Labelled(printer::Style style, std::string_view label, std::string_view message);

printer::Cell RoleCell(v1::KernelRole role);

std::string Location(const v1::SourceLine& source);  // "model.py:41"

template <typename Strings>
std::vector<std::string_view> ViewsOf(const Strings& strings) {
  return {strings.begin(), strings.end()};
}

}  // namespace opblame::views

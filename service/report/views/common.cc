#include "service/report/views/common.h"

#include <utility>

#include <fmt/format.h>

#include "service/report/views/words.h"

namespace opblame::views {

using printer::Doc;
using printer::HardLine;
using printer::Style;
using printer::Styled;

Doc Sections(std::vector<Doc> parts) {
  std::erase_if(parts, [](const Doc& part) { return part.empty(); });
  return Join(std::move(parts), {HardLine(), HardLine()});
}

Doc Lines(std::vector<Doc> parts) {
  std::erase_if(parts, [](const Doc& part) { return part.empty(); });
  return Join(std::move(parts), HardLine());
}

Doc Remark(std::string_view text) { return Styled(Style::kMuted, printer::Paragraph(text)); }

printer::Column NumberColumn(std::string heading) {
  return {.heading = std::move(heading),
          .alignment = printer::Alignment::kRight,
          .drop_if_empty = true};
}

Doc Heading(std::string_view headline, const v1::InputSummary& input, const Problems& problems) {
  std::vector<std::string> facts(input.chips().begin(), input.chips().end());
  if (input.rank_count() > 1) facts.push_back(Count(input.rank_count(), "rank"));
  int64_t problem_count = 0;
  for (const v1::Problem& problem : problems) problem_count += problem.count();
  if (problem_count > 0) facts.push_back(Count(problem_count, "problem") + " in the input");
  Doc heading = Styled(Style::kEmphasis, printer::Paragraph(headline));
  if (facts.empty()) return heading;
  return printer::Fill({heading, Remark(fmt::format("({})", fmt::join(facts, ", ")))},
                       printer::Line());
}

Doc InputRemarks(const v1::InputSummary& input) {
  std::vector<Doc> remarks;
  if (input.unjoined_ns() > 0) {
    remarks.push_back(
        Remark(fmt::format("Another {} on the compute cores could be joined to no kernel.",
                           Duration(input.unjoined_ns()))));
  }
  for (const std::string& note : input.notes()) remarks.push_back(Remark(note));
  return Lines(std::move(remarks));
}

Doc ShownOf(int64_t shown, int64_t total, std::string_view noun) {
  if (shown == total) return {};
  return Remark(
      fmt::format("{} of {} shown; --top 0 shows all.", Number(shown), Count(total, noun)));
}

Doc Labelled(Style style, std::string_view label, std::string_view message) {
  return {Styled(style, {label, ":"}), " ", message};
}

Doc ProblemsView(const Problems& problems) {
  std::vector<Doc> warnings;
  for (const v1::Problem& problem : problems) {
    warnings.push_back(Labelled(Style::kWarning, "warning", problem.message()));
    Doc place = {
        "  ",
        Styled(Style::kMuted, fmt::format("{} × {}, {}in ", Number(problem.count()), problem.kind(),
                                          problem.count() > 1 ? "first " : "")),
        Styled(Style::kLocation, problem.file())};
    if (problem.has_offset_bytes()) {
      place << Styled(Style::kMuted, fmt::format(" at byte {}", problem.offset_bytes()));
    }
    warnings.push_back(std::move(place));
  }
  return Lines(std::move(warnings));
}

printer::Cell RoleCell(v1::KernelRole role) {
  switch (role) {
    case v1::KERNEL_ROLE_FUSION:
      return {"fusion", Style::kSuccess};
    case v1::KERNEL_ROLE_SINGLE:
      return {"single"};
    case v1::KERNEL_ROLE_RENAMED:
      return {"renamed", Style::kNote};
    case v1::KERNEL_ROLE_INSERTED:
      return {"inserted", Style::kWarning};
    default:
      return {"unknown", Style::kMuted};
  }
}

std::string Location(const v1::SourceLine& source) {
  return fmt::format("{}:{}", source.file(), source.line());
}

}  // namespace opblame::views

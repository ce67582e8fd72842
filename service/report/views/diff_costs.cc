#include "service/report/views/diff_costs.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "printer/text.h"
#include "service/report/views/common.h"
#include "service/report/views/kernel_names.h"
#include "service/report/views/words.h"

namespace opblame::views {
namespace {

constexpr size_t kMaxCostRows = 12;

int64_t DeltaOf(const v1::CostChange& cost) { return cost.after_ns() - cost.before_ns(); }

std::string Signed(int64_t ns) {
  return ns == 0 ? "" : fmt::format("{}{}", ns > 0 ? '+' : '-', Duration(std::abs(ns)));
}

std::string Detail(const std::string& text, Quote quote) {
  constexpr int kMaxDetailWidth = 100;
  return quote(printer::ShortenMiddle(text, kMaxDetailWidth));
}

std::string OperatorsCause(const v1::CostChange& cost, const std::string& was,
                           const std::string& is) {
  if (cost.before_detail().empty())
    return (cost.before_ns() == 0 ? "new work: " : "new operators: ") + is;
  if (cost.after_detail().empty()) return "no longer runs " + was;
  return fmt::format("other operators: {} in place of {}", is, was);
}

std::string KernelCause(const v1::CostChange& cost, Quote quote) {
  const std::string was = Detail(ShortKernelName(cost.before_detail()), quote);
  const std::string is = Detail(ShortKernelName(cost.after_detail()), quote);
  if (is == was) return fmt::format("another variant of {}; --json has both names", is);
  return fmt::format("another kernel for the same work: {} in place of {}", is, was);
}

std::string WhatChanged(const v1::CostChange& cost, Quote quote) {
  const std::string was = Detail(cost.before_detail(), quote);
  const std::string is = Detail(cost.after_detail(), quote);
  const bool is_slower = DeltaOf(cost) > 0;
  switch (cost.cause_kind()) {
    case v1::CAUSE_KIND_UNSPECIFIED:
      return "the cause is not known, since only one side records its kernels' origins";
    case v1::CAUSE_KIND_SHAPES:
      return fmt::format("shapes changed from {} to {}", was, is);
    case v1::CAUSE_KIND_DATA_TYPE:
      return fmt::format("the data type changed from {} to {}", was, is);
    case v1::CAUSE_KIND_CALLS:
      return fmt::format("the number of calls in a step went from {} to {}", cost.before_detail(),
                         cost.after_detail());
    case v1::CAUSE_KIND_TEMPORARIES:
      return fmt::format("{} temporaries: {} in place of {}", is_slower ? "larger" : "smaller", is,
                         was);
    case v1::CAUSE_KIND_KERNEL:
      return KernelCause(cost, quote);
    case v1::CAUSE_KIND_FUSION:
      return fmt::format("fusion changed from {} to {}", was, is);
    case v1::CAUSE_KIND_GRAPH_BREAK:
      return cost.after_detail().empty() ? fmt::format("the graph break at {} is gone", was)
                                         : "the graph break at " + is;
    case v1::CAUSE_KIND_COMPILATION:
    case v1::CAUSE_KIND_CAPTURE:
      return fmt::format("it moved from {} into {}", cost.before_detail(), cost.after_detail());
    case v1::CAUSE_KIND_OPERATORS:
      return OperatorsCause(cost, was, is);
    case v1::CAUSE_KIND_HOST:
      return fmt::format("the device waits {} for the host{}{}", is_slower ? "longer" : "less",
                         cost.after_detail().empty() ? "" : " ", cost.after_detail());
    default:
      return fmt::format(
          "the same {} run {}{}", cost.activity() == v1::ACTIVITY_COMPUTE ? "kernels" : "transfers",
          is_slower ? "slower" : "faster",
          cost.after_detail().empty() ? "" : ", or on other shapes, which are not recorded");
  }
}

std::string LabelOfCost(const v1::CostChange& cost, Quote quote) {
  // The folders are the same for most lines.
  const bool is_line = cost.has_source() && cost.origin() == Location(cost.source());
  std::string origin = cost.origin().substr(is_line ? cost.origin().rfind('/') + 1 : 0);
  // A compiled operator's name is the compiler's.
  if (cost.has_source() && !cost.origin().starts_with(cost.source().file())) {
    const std::string place = Location(cost.source());
    origin += " at " + place.substr(place.rfind('/') + 1);
  }
  if (!origin.empty()) origin = Detail(origin, quote);
  if (cost.activity() == v1::ACTIVITY_COMPUTE)
    return origin.empty() ? "unattributed compute" : origin;
  return fmt::format("{}{}{}", TimeNoun(cost.activity()), origin.empty() ? "" : " in ", origin);
}

}  // namespace

bool DoChipsDiffer(const v1::DiffResponse& response) {
  const auto& before = response.before().input().chips();
  const auto& after = response.after().input().chips();
  return !before.empty() && !after.empty() && !std::ranges::equal(before, after);
}

std::string StepHeadline(const v1::DiffResponse& response) {
  const int64_t before = response.before().step().wall_ns();
  const int64_t after = response.after().step().wall_ns();
  if (response.notable_count() + response.too_slow_count() == 0) {
    return fmt::format("{}: a step took {} and takes {}",
                       response.is_significance_known() ? "No change in time stands out from noise"
                                                        : "No notable change in time",
                       Duration(before), Duration(after));
  }
  if (Duration(before) == Duration(after))
    return fmt::format("A step takes {}, as before", Duration(after));
  return fmt::format("A step takes {}, {} from {} ({}{})", Duration(after),
                     after > before ? "up" : "down", Duration(before), after > before ? "+" : "",
                     Share(after - before, std::max<int64_t>(before, 1)));
}

std::string CauseOf(const v1::CostChange& cost, Quote quote) {
  std::string cause = WhatChanged(cost, quote);
  if (cost.module().empty() || cost.module() == cost.origin()) return cause;
  if (cost.module_before_ns() == 0 || cost.module_after_ns() == 0)
    return fmt::format("{}, in {}", cause, Detail(cost.module(), quote));
  return fmt::format("{}, in {} ({} to {})", cause, Detail(cost.module(), quote),
                     Duration(cost.module_before_ns()), Duration(cost.module_after_ns()));
}

std::vector<const v1::CostChange*> NotableCosts(const v1::DiffResponse& response) {
  std::vector<const v1::CostChange*> costs(response.costs().pointer_begin(),
                                           response.costs().pointer_end());
  costs.push_back(&response.unattributed());
  costs.insert(costs.end(), response.other_costs().pointer_begin(),
               response.other_costs().pointer_end());
  std::erase_if(costs, [](const v1::CostChange* cost) { return !cost->notable(); });
  std::ranges::stable_sort(costs, {},
                           [](const v1::CostChange* cost) { return -std::abs(DeltaOf(*cost)); });
  return costs;
}

std::string Sentence(const v1::CostChange& cost, Quote quote) {
  return fmt::format("{} a step for {}: {}.", Signed(DeltaOf(cost)), LabelOfCost(cost, quote),
                     CauseOf(cost, quote));
}

printer::Doc StepRows(const v1::DiffResponse& response, int width) {
  printer::Table table(
      {NumberColumn("change"), NumberColumn("before"), NumberColumn("after"), {.heading = "part"}});
  const std::array before = PartsOf(response.before().step());
  const std::array after = PartsOf(response.after().step());
  for (size_t i = 0; i < before.size(); ++i) {
    if (before[i] > 0 || after[i] > 0)
      table.AddRow({{Signed(after[i] - before[i]), printer::Style::kNumber},
                    Duration(before[i]),
                    Duration(after[i]),
                    kPartNames[i]});
  }
  return table.row_count() > 1 ? table.ToDoc(width) : printer::Doc();
}

printer::Doc CostRows(const v1::DiffResponse& response, int width) {
  using printer::Style;
  constexpr int kFigureWidth = 8;
  const std::vector<const v1::CostChange*> costs = NotableCosts(response);
  if (costs.empty()) return {};
  const auto figures = [&](std::string_view before, std::string_view after) {
    return fmt::format("  {:>{}}  {:>{}}  ", before, kFigureWidth, after, kFigureWidth);
  };
  const int margin = 3 * kFigureWidth + 7;
  const int rest = std::max(width - margin, 20);
  std::vector<printer::Doc> rows = {
      Styled(Style::kMuted, fmt::format("{:>{}}{}{}", "change", kFigureWidth + 1,
                                        figures("before", "after"), NounOf(response.by())))};
  for (const v1::CostChange* cost : std::span(costs).first(std::min(costs.size(), kMaxCostRows))) {
    const std::string label = printer::ShortenMiddle(LabelOfCost(*cost, Unmarked), rest);
    const int64_t room = rest - printer::DisplayWidth(label) - 2;
    printer::Doc row = {Styled(DeltaOf(*cost) > 0 ? Style::kError : Style::kSuccess,
                               fmt::format("{:>{}}", Signed(DeltaOf(*cost)), kFigureWidth + 1)),
                        figures(Duration(cost->before_ns()), Duration(cost->after_ns())),
                        Styled(Style::kName, label)};
    if (!cost->code().empty() && room > 12)
      row << "  " << printer::ShortenMiddle(cost->code(), room);
    rows.push_back(std::move(row));
    rows.push_back(
        {std::string(margin, ' '),
         printer::Align(Remark(
             cost->cause() + (cost->too_slow()
                                  ? fmt::format("; over {}% slower", response.fail_slower_percent())
                                  : "")))});
  }
  if (costs.size() > kMaxCostRows)
    rows.push_back(Remark(fmt::format("and {} more; --json lists all.",
                                      Number(static_cast<int64_t>(costs.size() - kMaxCostRows)))));
  return Lines(std::move(rows));
}

std::vector<std::string> TimeRemarks(const v1::DiffResponse& response, Quote quote) {
  if (!IsTimed(response)) return {};
  std::vector<std::string> remarks;
  const std::array inputs = {&response.before().input(), &response.after().input()};
  const auto chips_of = [&](int side) {
    return inputs[side]->chips().empty()
               ? "an unnamed chip"
               : Detail(fmt::to_string(fmt::join(inputs[side]->chips(), " and ")), quote);
  };
  if (chips_of(0) != chips_of(1))
    remarks.push_back(fmt::format("The chips {}: {}, and then {}.",
                                  DoChipsDiffer(response) ? "differ" : "may differ", chips_of(0),
                                  chips_of(1)));
  if (response.cost_count() == 0)
    remarks.emplace_back("Only totals are compared: for origins, both sides must record them.");
  if (response.drift_percent() != 0) {
    remarks.push_back(fmt::format(
        "Nearly everything ran about {:.0f}% {} together, as when a machine's load changes. Each "
        "origin is judged after taking that out, up to a factor of 1.5.",
        std::abs(response.drift_percent()), response.drift_percent() > 0 ? "slower" : "faster"));
  }
  const std::array steps = {StepsOf(*inputs[0]), StepsOf(*inputs[1])};
  const bool is_guess = std::ranges::any_of(inputs, [](const v1::InputSummary* input) {
    return input->step_source() <= v1::STEP_SOURCE_WHOLE_PROFILE;
  });
  remarks.push_back(fmt::format("That counts {}{}.",
                                steps[0] == steps[1]
                                    ? steps[0] + " on each side"
                                    : fmt::format("{}, and then {}", steps[0], steps[1]),
                                is_guess ? "; --steps N gives their number" : ""));
  if (!response.is_significance_known())
    remarks.emplace_back(
        "Whether a change is significant is unknown: that takes three timed steps on each side.");
  return remarks;
}

}  // namespace opblame::views

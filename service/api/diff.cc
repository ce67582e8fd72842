#include "service/api/diff.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <future>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "parser/io/text.h"
#include "service/api/diff_changes.h"
#include "service/api/diff_timings.h"
#include "service/api/messages.h"
#include "service/api/render.h"
#include "service/api/selection.h"
#include "service/compare/comparison.h"
#include "service/report/html/diff_page.h"
#include "service/ingest/inductor.h"
#include "service/ingest/lock.h"
#include "service/report/views/diff.h"

namespace opblame::api {
namespace {

constexpr std::array<std::string_view, 2> kSideNames = {"before", "after"};

absl::StatusOr<std::array<std::vector<parser::File>, 2>> FilesBySide(const Context& context) {
  std::array<std::vector<parser::File>, 2> files;
  for (const parser::File& file : context.files) {
    const std::string_view name = file.name();
    const size_t slash = name.find('/');
    const auto side = std::ranges::find(kSideNames, name.substr(0, slash));
    if (side == kSideNames.end() || slash == std::string_view::npos) {
      return absl::InvalidArgumentError(
          fmt::format("the name of {} must start with `before/` or `after/`", name));
    }
    files[side - kSideNames.begin()].push_back(file.Renamed(name.substr(slash + 1)));
  }
  return files;
}

// The stored run called `name`, or else the run or the lock file among the context's files.
absl::StatusOr<compare::Side> LoadSide(const Context& context, std::string_view name) {
  if (!name.empty() || ingest::kLock.select(context.files).empty()) {
    ASSIGN_OR_RETURN(std::shared_ptr<const Run> run, LoadRun(context, name));
    return compare::Side::Of(std::move(run));
  }
  ASSIGN_OR_RETURN(parser::lock::Lock lock, parser::lock::Read(context.files[0]));
  return compare::Side::Of(std::move(lock), context.files[0].name());
}

absl::StatusOr<compare::Sides> LoadSides(const Context& context, const v1::DiffRequest& request) {
  ASSIGN_OR_RETURN(const auto files, FilesBySide(context));
  const auto load = [&](int side) -> absl::StatusOr<compare::Side> {
    const std::string& run = side == 0 ? request.before_run() : request.after_run();
    if (run.empty() == files[side].empty()) {
      return absl::InvalidArgumentError(
          fmt::format("name a stored run in `{0}_run`, or upload files below `{0}/`, but not both",
                      kSideNames[side]));
    }
    Context own = context;
    own.files = files[side];
    return LoadSide(own, run);
  };
  std::future<absl::StatusOr<compare::Side>> later = std::async(std::launch::async, load, 1);
  ASSIGN_OR_RETURN(compare::Side before, load(0));
  ASSIGN_OR_RETURN(compare::Side after, later.get());
  return compare::Sides{std::move(before), std::move(after)};
}

absl::Status Check(const v1::DiffRequest& request) {
  if (request.top() < 0) return absl::InvalidArgumentError("`top` must not be negative");
  if (!std::isfinite(request.fail_slower_percent()) || request.fail_slower_percent() < 0)
    return absl::InvalidArgumentError("`fail_slower_percent` must be a number from 0 up");
  if (!v1::DiffFormat_IsValid(request.format()))
    return absl::InvalidArgumentError("`format` is not one that this opblame knows");
  return absl::OkStatus();
}

// A PyTorch trace alone knows a generated kernel only by its name. That is enough to list it, but
// not to compare it.
parser::Problems ProblemsInComparing(const Run& run) {
  parser::Problems problems = run.problems;
  if (run.format != ingest::kInductor.name || run.ranks.empty()) return problems;
  for (trace::StepId id = 0; id < run.graph.step_count(); ++id) {
    const trace::Step step = run.graph.step(id);
    if (step.pass != "launch" || run.graph.node(step.to).role != trace::Role::kFusion) continue;
    problems.Add("no_log", {run.ranks[0].source},
                 "without its log, kernels can be matched only by their names; add the log from a "
                 "run with TORCH_TRACE=DIR INDUCTOR_PROVENANCE=1");
    break;
  }
  return problems;
}

// A kernel that several ranks have counts once.
void CountKernels(const compare::Side& side, v1::DiffSide& message) {
  if (side.run == nullptr) {
    for (const compare::Layout& layout : side.layouts)
      message.set_kernel_count(message.kernel_count() + std::ssize(layout.outline.kernels));
    return;
  }
  const trace::Graph& graph = side.run->graph;
  std::vector<bool> is_compared(graph.node_count());
  for (const compare::Layout& layout : side.layouts) {
    for (const trace::Outline::Kernel& kernel : layout.outline.kernels)
      is_compared[kernel.node] = true;
  }
  message.set_kernel_count(std::ranges::count(is_compared, true));
  for (trace::NodeId id = 0; id < graph.node_count(); ++id) {
    if (graph.kind(id) == trace::NodeKind::kKernel && !is_compared[id])
      message.set_unknown_count(message.unknown_count() + 1);
  }
  for (const KernelStats& stats : side.run->stats) {
    if (!is_compared[stats.kernel])
      message.set_unknown_ns(message.unknown_ns() + stats.timing.total_ns);
  }
}

absl::StatusOr<v1::DiffSide> Describe(const compare::Side& side, std::string_view label) {
  v1::DiffSide message;
  message.set_label(parser::ToValidUtf8(label));
  message.set_is_lock(side.run == nullptr);
  message.set_has_times(side.has_times());
  CountKernels(side, message);
  for (const compare::Layout& layout : side.layouts) {
    message.set_model_count(
        std::max(message.model_count(), static_cast<int32_t>(layout.outline.models.size())));
  }
  if (side.run != nullptr) {
    ASSIGN_OR_RETURN(const Selection selection, Selection::Of(*side.run, "", {}));
    *message.mutable_input() = selection.DescribeInput();
    return message;
  }
  size_t rank_count = 0;
  for (const compare::Layout& layout : side.layouts) rank_count += layout.ranks.size();
  message.mutable_input()->set_format("lock");
  message.mutable_input()->set_rank_count(static_cast<int32_t>(rank_count));
  return message;
}

int64_t StepTime(std::span<const compare::Comparison> comparisons, int side) {
  long double sum = 0;
  size_t rank_count = 0;
  for (const compare::Comparison& comparison : comparisons) {
    const compare::Comparison::Half& half = comparison.halves[side];
    rank_count += half.ranks.size();
    for (const int64_t ns : half.step_ns) sum += static_cast<long double>(ns) * half.ranks.size();
  }
  return rank_count == 0 ? 0 : std::llround(sum / rank_count);
}

int64_t UnchangedCount(std::span<const compare::Comparison> comparisons) {
  std::vector<bool> is_unchanged;  // By node.
  for (const compare::Comparison& comparison : comparisons) {
    for (const auto& [before, after] : comparison.difference.unchanged) {
      const trace::NodeId node = comparison.halves[1].outline->kernels[after].node;
      if (node >= is_unchanged.size()) is_unchanged.resize(2 * size_t{node} + 1);
      is_unchanged[node] = true;
    }
  }
  return std::ranges::count(is_unchanged, true);
}

}  // namespace

parser::File OnSide(int side, const parser::File& file) {
  return file.Renamed(fmt::format("{}/{}", kSideNames[side], file.name()));
}

absl::StatusOr<v1::DiffResponse> Diff(const Context& context, const v1::DiffRequest& request) {
  RETURN_IF_ERROR(Check(request));
  ASSIGN_OR_RETURN(const compare::Sides sides, LoadSides(context, request));
  const std::vector<compare::Comparison> comparisons = compare::CompareRanks(sides);

  v1::DiffResponse response;
  parser::Problems problems;
  for (const int side : {0, 1}) {
    v1::DiffSide& message = *(side == 0 ? response.mutable_before() : response.mutable_after());
    const std::string_view label = side == 0 ? request.before_label() : request.after_label();
    ASSIGN_OR_RETURN(message, Describe(sides[side], label.empty() ? kSideNames[side] : label));
    message.set_step_ns(StepTime(comparisons, side));
    if (request.has_fail_slower_percent() && !message.has_times()) {
      return absl::FailedPreconditionError(fmt::format(
          "{} has no times, so nothing can be slower; compare two profiled runs", message.label()));
    }
    if (sides[side].run != nullptr) problems.Merge(ProblemsInComparing(*sides[side].run));
  }
  *response.mutable_problems() = ToMessage(problems);
  response.set_unchanged_count(UnchangedCount(comparisons));
  AddChanges(comparisons, request, response);
  AddTimingChanges(comparisons, request, response);

  if (request.has_render() && request.format() > v1::DIFF_FORMAT_TEXT) {
    response.set_rendered(request.format() == v1::DIFF_FORMAT_HTML ? html::DiffPage(response)
                                                                   : views::Markdown(response));
    return response;
  }
  return Rendered(request, std::move(response), views::View);
}

absl::StatusOr<v1::LockResponse> Lock(const Context& context, const v1::LockRequest& request) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const Run> run, LoadRun(context, request.run()));
  const parser::lock::Lock lock = compare::Side::Of(run).ToLock();
  v1::LockResponse response;
  response.set_rendered(parser::lock::Write(lock));
  for (const parser::lock::Section& section : lock) {
    for (const parser::lock::Model& model : section.models)
      response.set_kernel_count(response.kernel_count() + std::ssize(model.kernels));
  }
  *response.mutable_problems() = ToMessage(ProblemsInComparing(*run));
  return response;
}

}  // namespace opblame::api

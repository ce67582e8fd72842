#include "service/api/runs.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "printer/text.h"
#include "service/api/messages.h"
#include "service/api/paging.h"
#include "service/api/render.h"
#include "service/api/selection.h"
#include "service/ingest/ingest.h"
#include "service/report/views/runs.h"
#include "service/store/store.h"
#include "trace/ranks.h"

namespace opblame::api {
namespace {

constexpr size_t kMaxNameBytes = 200;
constexpr int32_t kMaxFirstRank = 1'000'000'000;

v1::Run Describe(const store::RunInfo& info) {
  v1::Run run;
  run.set_name(info.name);
  run.set_format(info.format);
  run.set_import_time(info.import_time);
  run.set_rank_count(info.rank_count);
  run.set_kernel_count(info.kernel_count);
  run.set_fusion_count(info.fusion_count);
  run.set_total_ns(info.total_ns);
  run.set_problem_count(info.problem_count);
  return run;
}

v1::Rank Describe(const trace::Rank& rank) {
  v1::Rank message;
  message.set_number(rank.number);
  message.set_source(rank.source);
  message.set_host(rank.host);
  message.set_device(rank.device);
  message.set_chip(rank.chip);
  message.set_total_ns(rank.TotalNs(trace::Activity::kCompute));
  message.set_unjoined_ns(rank.unjoined_ns);
  return message;
}

absl::Status RefuseDamage(const parser::Problems& problems) {
  std::string message = "the input has problems, so a strict import keeps nothing";
  for (const parser::Problem& problem : problems.list()) {
    message += fmt::format("; {} × {} ({}: {})", problem.count, problem.kind, problem.file,
                           problem.message);
  }
  return problems.list().empty()
             ? absl::OkStatus()
             : absl::DataLossError(message + "; mend the input, or leave out --strict");
}

bool IsLabel(const std::string& text) {
  return text.size() <= kMaxNameBytes && printer::Escape(text) == text;
}

absl::Status Validate(const v1::ImportRunRequest& request) {
  const std::string& name = request.name();
  if (name.empty() || !IsLabel(name) || name.starts_with("run:")) {
    return absl::InvalidArgumentError(fmt::format(
        "a run's name must have 1 to {} bytes, no control characters, and no `run:` in front",
        kMaxNameBytes));
  }
  if (!IsLabel(request.request_id())) {
    return absl::InvalidArgumentError(fmt::format(
        "`request_id` must have at most {} bytes, and no control characters", kMaxNameBytes));
  }
  if (request.first_rank() < 0 || request.first_rank() > kMaxFirstRank)
    return absl::InvalidArgumentError(fmt::format("a rank is from 0 to {}", kMaxFirstRank));
  if (request.add_ranks() && request.replace()) {
    return absl::InvalidArgumentError(
        "ranks can be added but not replaced; delete the run, or choose another name");
  }
  return ToPrinterOptions(request.render()).status();  // Nothing may fail once it is kept.
}

// Why the run must not take another's place. Empty if it may.
std::string WhyUnfitToReplace(const ingest::Run& run) {
  if (const parser::Problem* loss = FindLoss(run))
    return fmt::format("is damaged ({}: {})", loss->file, loss->message);
  const bool lacks_times =
      std::ranges::count(run.problems.list(), "no_gpu_time", &parser::Problem::kind) > 0;
  if (lacks_times) return "has launches but no kernels";
  return trace::Selection(run, {.activity = std::nullopt}).kernels().empty() ? "has no kernels"
                                                                             : "";
}

absl::StatusOr<store::RunInfo> Put(const Context& context, const v1::ImportRunRequest& request,
                                   const ingest::Run& run) {
  const std::string fault = request.replace() ? WhyUnfitToReplace(run) : "";
  store::IfExists if_exists =
      request.replace() && fault.empty() ? store::IfExists::kReplace : store::IfExists::kRefuse;
  if (request.add_ranks()) if_exists = store::IfExists::kAddRanks;
  absl::StatusOr<store::RunInfo> info = context.store.Put(
      request.name(), run, {if_exists, request.request_id()}, context.limits.check);
  if (fault.empty() || !absl::IsAlreadyExists(info.status())) return info;
  return absl::FailedPreconditionError(fmt::format(
      "`{}` is kept as it was, since the new input {}; to store that anyway, delete the run first",
      request.name(), fault));
}

}  // namespace

absl::StatusOr<v1::ImportRunResponse> ImportRun(const Context& context,
                                                const v1::ImportRunRequest& request) {
  RETURN_IF_ERROR(Validate(request));
  ASSIGN_OR_RETURN(ingest::Run run, ingest::ReadRun(context.files, context.limits));
  if (request.strict()) RETURN_IF_ERROR(RefuseDamage(run.problems));
  if (request.has_first_rank()) NumberRanks(request.first_rank(), run);
  ASSIGN_OR_RETURN(const store::RunInfo info, Put(context, request, run));
  v1::ImportRunResponse response;
  *response.mutable_run() = Describe(info);
  *response.mutable_problems() = ToMessage(run.problems);
  return Rendered(request, std::move(response), views::View);
}

absl::StatusOr<v1::GetRunResponse> GetRun(const Context& context,
                                          const v1::GetRunRequest& request) {
  ASSIGN_OR_RETURN(const Page page, FullPageOf(context, request));
  ASSIGN_OR_RETURN(const auto stored, context.store.Get(request.name(), context.limits.check));
  const ingest::Run& run = stored->run;
  v1::GetRunResponse response;
  *response.mutable_run() = Describe(stored->info);
  response.set_next_page_token(FillPage(page, run.ranks.size(), [&](int64_t i) -> auto& {
    return *response.add_ranks() = Describe(run.ranks[i]);
  }));
  for (const std::string_view model : ModelsOf(run)) response.add_models(std::string(model));
  *response.mutable_problems() = ToMessage(run.problems);
  return Rendered(request, std::move(response), views::View);
}

absl::StatusOr<v1::ListRunsResponse> ListRuns(const Context& context,
                                              const v1::ListRunsRequest& request) {
  ASSIGN_OR_RETURN(const int64_t size, PageSize(context, request.page_size()));
  // The token is the last name given, so runs that come and go meanwhile shift nothing.
  ASSIGN_OR_RETURN(std::vector<store::RunInfo> runs,
                   context.store.List(request.page_token(), size + 1, context.limits.check));
  v1::ListRunsResponse response;
  if (std::ssize(runs) > size) {
    runs.pop_back();
    response.set_next_page_token(runs.back().name);
  }
  for (const store::RunInfo& info : runs) *response.add_runs() = Describe(info);
  return Rendered(request, std::move(response), views::View);
}

absl::StatusOr<v1::DeleteRunResponse> DeleteRun(const Context& context,
                                                const v1::DeleteRunRequest& request) {
  RETURN_IF_ERROR(ToPrinterOptions(request.render()).status());
  RETURN_IF_ERROR(context.store.Delete(request.name(), context.limits.check));
  return Rendered(request, v1::DeleteRunResponse(), views::View);
}

}  // namespace opblame::api

#include "service/api/traceback.h"

#include <algorithm>

#include <fmt/core.h>

#include "service/api/paging.h"
#include "service/api/render.h"
#include "service/report/views/traceback.h"
#include "trace/traceback.h"

namespace opblame::api {
namespace {

// Each level is indented further, so a traceback grows with the square of its chain.
constexpr size_t kMaxChainLength = 1000;
constexpr size_t kMaxTracebackBytes = 16 << 20;

std::vector<std::string> ToVector(const google::protobuf::RepeatedPtrField<std::string>& texts) {
  return {texts.begin(), texts.end()};
}

absl::StatusOr<v1::ErrorTrace> TraceOf(const trace::Traceback& traceback,
                                       const v1::BuildTracebacksRequest& request, int64_t index,
                                       size_t longest_macro) {
  const v1::ExpansionError& given = request.errors(static_cast<int>(index));
  trace::Traceback::Error error = {{given.stage(), given.type(), given.message()},
                                   ToVector(given.chain())};
  if (error.chain.empty() && !given.expression().empty())
    error.chain = traceback.BuildChain(given.expression());
  if (error.chain.size() > kMaxChainLength) {
    return absl::ResourceExhaustedError(
        fmt::format("the chain of error {} has over {} expressions", index, kMaxChainLength));
  }
  // Each step repeats its macro's name, so a small request could ask for any amount.
  if (longest_macro * error.chain.size() > kMaxTracebackBytes) {
    return absl::ResourceExhaustedError(
        fmt::format("the traceback of error {} could have over {} MiB; shorten the macros' names",
                    index, kMaxTracebackBytes >> 20));
  }
  v1::ErrorTrace trace;
  trace.mutable_chain()->Assign(error.chain.begin(), error.chain.end());
  trace.set_traceback(traceback.Format(error));
  return trace;
}

}  // namespace

absl::StatusOr<v1::BuildTracebacksResponse> BuildTracebacks(
    const Context& context, const v1::BuildTracebacksRequest& request) {
  ASSIGN_OR_RETURN(const Page page, FullPageOf(context, request));
  trace::Traceback traceback;
  traceback.RegisterRoots(ToVector(request.roots()));
  size_t longest_macro = 0;
  for (const v1::Expansion& expansion : request.expansions()) {
    longest_macro = std::max(longest_macro, expansion.macro().size());
    traceback.RecordChildren(expansion.parent(), ToVector(expansion.children()), expansion.macro());
  }
  v1::BuildTracebacksResponse response;
  absl::Status status;
  response.set_next_page_token(FillPage(page, request.errors_size(), [&](int64_t i) -> auto& {
    absl::StatusOr<v1::ErrorTrace> trace =
        status.ok() ? TraceOf(traceback, request, i, longest_macro) : status;
    status.Update(trace.status());
    return *response.add_traces() = std::move(trace).value_or(v1::ErrorTrace());
  }));
  RETURN_IF_ERROR(status);
  if (request.errors().empty()) {
    response.set_traceback(traceback.Format());
  } else {
    ASSIGN_OR_RETURN(const v1::ErrorTrace last,
                     TraceOf(traceback, request, request.errors_size() - 1, longest_macro));
    response.set_traceback(last.traceback());
  }
  return Rendered(request, std::move(response), views::View);
}

}  // namespace opblame::api

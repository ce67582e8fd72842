#include "service/api/traceback.h"

#include <fmt/core.h>

#include "service/api/render.h"
#include "service/views/traceback.h"
#include "trace/traceback.h"

namespace opblame::api {
namespace {

// Each level is indented further, so a traceback grows with the square of its chain.
constexpr size_t kMaxChainLength = 1000;
constexpr size_t kMaxTracebackBytes = 16 << 20;

std::vector<std::string> ToVector(const google::protobuf::RepeatedPtrField<std::string>& texts) {
  return {texts.begin(), texts.end()};
}

}  // namespace

absl::StatusOr<v1::BuildTracebacksResponse> BuildTracebacks(
    const Context& /*context*/, const v1::BuildTracebacksRequest& request) {
  trace::Traceback traceback;
  traceback.RegisterRoots(ToVector(request.roots()));
  for (const v1::Expansion& expansion : request.expansions()) {
    traceback.RecordChildren(expansion.parent(), ToVector(expansion.children()), expansion.macro());
  }
  v1::BuildTracebacksResponse response;
  size_t bytes = 0;
  for (const v1::ExpansionError& given : request.errors()) {
    trace::Traceback::Error error = {{given.stage(), given.type(), given.message()},
                                     ToVector(given.chain())};
    if (error.chain.empty() && !given.expression().empty())
      error.chain = traceback.BuildChain(given.expression());
    if (error.chain.size() > kMaxChainLength) {
      return absl::ResourceExhaustedError(
          fmt::format("the chain of error {} has over {} expressions", response.traces_size(),
                      kMaxChainLength));
    }
    v1::ErrorTrace& trace = *response.add_traces();
    trace.mutable_chain()->Assign(error.chain.begin(), error.chain.end());
    trace.set_traceback(traceback.Format(error));
    bytes += trace.traceback().size();
    if (bytes > kMaxTracebackBytes) {
      return absl::ResourceExhaustedError(fmt::format(
          "the tracebacks have over {} MiB; send fewer errors at once", kMaxTracebackBytes >> 20));
    }
  }
  response.set_traceback(response.traces().empty() ? traceback.Format()
                                                   : response.traces().rbegin()->traceback());
  return Rendered(request, std::move(response), views::View);
}

}  // namespace opblame::api

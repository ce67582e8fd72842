#include "trace/blame.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "service/api/analysis.h"
#include "service/api/messages.h"
#include "service/api/name_pattern.h"
#include "service/api/paging.h"
#include "service/api/render.h"
#include "service/api/selection.h"
#include "service/report/views/blame.h"
#include "service/report/views/common.h"

namespace opblame::api {
namespace {

using trace::NodeId;

// Each level takes a pass over the kernels. Deeper modules count in their ancestors.
constexpr int kMaxTreeDepth = 32;

struct NamedEntry {
  const trace::BlameEntry* entry;
  std::string_view model;
  std::string origin;
};

trace::BlameReport ReportFor(const Selection& selection, v1::BlameBy by, int module_depth) {
  std::vector<trace::KernelTime> times;
  for (const NodeId id : selection.kernels())
    times.push_back({id, selection.TimingOf(id).total_ns});
  trace::BlameOptions options = {.module_depth = module_depth};
  if (by == v1::BLAME_BY_LINE) options.by = trace::BlameBy::kLine;
  if (by == v1::BLAME_BY_MODULE) options.by = trace::BlameBy::kModule;
  return trace::Blame(selection.graph(), times, options);
}

NamedEntry Name(const trace::Graph& graph, v1::BlameBy by, const trace::BlameEntry& entry) {
  const trace::Node node = graph.node(entry.origin);
  if (by == v1::BLAME_BY_LINE) return {&entry, "", views::Location(SourceOf(node))};
  if (by != v1::BLAME_BY_MODULE) return {&entry, node.scope.model, std::string(node.text)};
  return {&entry, node.scope.model,
          std::string(entry.module.empty() ? "(top level)" : entry.module)};
}

v1::BlameEntry Describe(const Selection& selection, v1::BlameBy by, const NamedEntry& named) {
  const trace::BlameEntry& entry = *named.entry;
  const NodeId costliest =
      std::ranges::min(entry.kernels, [&](NodeId a, NodeId b) { return selection.Precedes(a, b); });
  v1::BlameEntry message;
  message.set_origin(named.origin);
  message.set_model(std::string(named.model));
  message.set_exclusive_ns(entry.exclusive_ns);
  message.set_shared_ns(entry.shared_ns);
  message.set_estimated_ns(entry.estimated_ns);
  message.set_kernel_count(std::ssize(entry.kernels));
  message.set_costliest_kernel(std::string(selection.graph().node(costliest).text));
  if (by == v1::BLAME_BY_MODULE) return message;
  const trace::Node origin = selection.graph().node(entry.origin);
  if (!origin.file.empty()) *message.mutable_source() = SourceOf(origin);
  if (by == v1::BLAME_BY_LINE) message.set_code(std::string(origin.text));
  message.set_op_type(std::string(origin.op_type));
  return message;
}

// Every module with all that is inside it, outer levels first.
std::vector<v1::BlameEntry> RollUp(const Selection& selection, int max_depth) {
  std::vector<v1::BlameEntry> modules;
  for (int depth = 1; depth <= max_depth; ++depth) {
    const size_t outer_count = modules.size();
    for (const trace::BlameEntry& entry :
         ReportFor(selection, v1::BLAME_BY_MODULE, depth).entries) {
      if (std::ranges::count(entry.module, '/') + 1 != depth) continue;
      modules.push_back(Describe(selection, v1::BLAME_BY_MODULE,
                                 Name(selection.graph(), v1::BLAME_BY_MODULE, entry)));
    }
    if (modules.size() == outer_count) break;
  }
  return modules;
}

void AddModuleTree(const Selection& selection, int module_depth, int64_t max_count,
                   v1::BlameResponse& response) {
  std::vector<v1::BlameEntry> modules =
      RollUp(selection, module_depth > 0 ? std::min(module_depth, kMaxTreeDepth) : kMaxTreeDepth);
  response.set_module_count(std::ssize(modules));
  // No module costs more than the one around it, so each comes after that, and is cut before it.
  std::ranges::stable_sort(modules, std::greater(), &v1::BlameEntry::estimated_ns);
  modules.resize(std::min(std::ssize(modules), max_count));
  // A module's place in the tree is the list of its ancestors' places in that order, and its own.
  std::map<std::pair<std::string_view, std::string_view>, std::vector<size_t>> places;
  std::set<std::vector<size_t>> tree;
  for (size_t i = 0; i < modules.size(); ++i) {
    const std::string_view path = modules[i].origin();
    std::vector<size_t> place;
    if (const size_t slash = path.rfind('/'); slash != std::string_view::npos)
      place = places[{modules[i].model(), path.substr(0, slash)}];
    place.push_back(i);
    tree.insert(places[{modules[i].model(), path}] = place);
  }
  for (const std::vector<size_t>& place : tree) *response.add_module_tree() = modules[place.back()];
}

}  // namespace

absl::StatusOr<v1::BlameResponse> Blame(const Context& context, const v1::BlameRequest& request) {
  if (request.module_depth() < 0)
    return absl::InvalidArgumentError("`module_depth` must not be negative");
  ASSIGN_OR_RETURN(const Page page, PageOf(context, request));
  ASSIGN_OR_RETURN(const auto loaded, LoadRun(context, request.run()));
  const Run& run = *loaded;
  ASSIGN_OR_RETURN(const Selection selection, Selection::Of(run, request));
  const v1::BlameBy by =
      request.by() == v1::BLAME_BY_UNSPECIFIED ? v1::BLAME_BY_OPERATOR : request.by();
  const trace::BlameReport report = ReportFor(selection, by, request.module_depth());

  const NamePattern pattern(request.name_filter());
  std::vector<NamedEntry> entries;
  for (const trace::BlameEntry& entry : report.entries) {
    NamedEntry named = Name(run.graph, by, entry);
    if (pattern.Matches(named.origin)) entries.push_back(std::move(named));
  }
  std::ranges::stable_sort(entries, {}, [](const NamedEntry& named) {
    return std::tuple(-named.entry->estimated_ns, named.model, std::string_view(named.origin));
  });

  v1::BlameResponse response;
  response.set_next_page_token(FillPage(page, entries.size(), [&](int64_t i) -> auto& {
    return *response.add_entries() = Describe(selection, by, entries[i]);
  }));
  if (by == v1::BLAME_BY_MODULE && page.begin == 0 && request.name_filter().empty()) {
    AddModuleTree(selection, request.module_depth(), std::min(page.end, page.list_end), response);
  }
  response.set_by(by);
  response.set_entry_count(std::ssize(entries));
  response.set_total_ns(report.total_ns);
  response.set_unattributed_ns(report.unattributed_ns);
  response.set_inserted_ns(report.inserted_ns);
  *response.mutable_problems() = ToMessage(run.problems);
  *response.mutable_input() = selection.DescribeInput();
  return Rendered(request, std::move(response), views::View);
}

}  // namespace opblame::api

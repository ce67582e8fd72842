#include "parser/inductor/join.h"

#include <algorithm>
#include <tuple>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include "parser/inductor/internal/align.h"
#include "parser/inductor/internal/kernel_names.h"

namespace opblame::parser::inductor {
namespace {

using internal::CommonName;

template <typename Range>
bool Contains(const Range& range, const typename Range::value_type& value) {
  return std::ranges::find(range, value) != range.end();
}

bool AnyCall(const std::vector<Call>& calls, bool (*is_wanted)(std::string_view)) {
  return std::ranges::any_of(calls,
                             [&](const Call& call) { return is_wanted(CommonName(call.name)); });
}

class Joiner {
 public:
  Joiner(const Log& log, const Trace& trace, Problems& problems)
      : log_(log), trace_(trace), problems_(problems) {
    for (uint32_t g = 0; g < log.graphs.size(); ++g) {
      names_.emplace_back();
      for (uint32_t k = 0; k < log.graphs[g].kernels.size(); ++k) {
        const std::string_view name = CommonName(log.graphs[g].kernels[k].key);
        names_.back().insert(name);
        sites_[name].emplace_back(g, k);
      }
    }
  }

  Times Run() && {
    for (const GraphRuns& runs : trace_.graphs) AddGraph(runs);
    if (trace_.has_device_kernels || trace_.graphs.empty()) {
      for (const Call& call : trace_.eager_calls) AddEager(call);
    }
    return std::move(times_);
  }

 private:
  std::optional<uint32_t> FindGraph(const GraphRuns& runs) const {
    std::optional<uint32_t> best;
    std::tuple<bool, bool, bool, size_t, bool> best_score;
    for (uint32_t g = 0; g < log_.graphs.size(); ++g) {
      const Graph& graph = log_.graphs[g];
      const bool same_key = !runs.cache_key.empty() && Contains(graph.cache_keys, runs.cache_key);
      const bool same_region = runs.compile_id == graph.compile_id;
      if (!same_key && !same_region && !runs.compile_id.empty() && !graph.compile_id.empty())
        continue;
      size_t known = 0;
      bool contradicted =
          graph.backward != runs.backward && (runs.backward || !runs.compile_id.empty());
      for (const Call& call : runs.calls) {
        const std::string_view name = CommonName(call.name);
        known += names_[g].count(name);
        contradicted |= internal::IsGenerated(name) && !names_[g].contains(name);
      }
      if (!same_key && (contradicted || (known == 0 && !same_region))) continue;
      const std::tuple score(same_key, same_region, Contains(graph.ranks, trace_.rank.value_or(0)),
                             known, graph.backward == runs.backward);
      if (best && score <= best_score) continue;
      best = g;
      best_score = score;
    }
    return best;
  }

  void AddGraph(const GraphRuns& runs) {
    const bool launches =
        std::ranges::any_of(runs.calls, [](const Call& call) { return !call.kernels.empty(); });
    const std::optional<uint32_t> g = FindGraph(runs);
    const bool has_cpp = AnyCall(runs.calls, internal::IsCppKernel) || (g && HasCppKernels(*g));
    const bool on_host = !launches && (!trace_.has_device_kernels || has_cpp);
    if (!trace_.has_device_kernels && AnyCall(runs.calls, internal::IsTritonKernel)) {
      problems_.Add("no_gpu_time", {trace_.file},
                    "the trace has launches but no GPU kernels, so times are the host's; profile "
                    "with ProfilerActivity.CUDA");
    }
    if (!g) {
      if (!sites_.empty() && !runs.calls.empty()) {
        problems_.Add("unknown_graph", {trace_.file},
                      "a graph ran that the log does not have; set TORCH_TRACE in the process that "
                      "is profiled, before it compiles",
                      runs.between_calls_ns.count);
      }
      for (const Call& call : runs.calls) AddOther(call, on_host, runs.compile_id);
      return;
    }
    const Graph& graph = log_.graphs[*g];
    const std::vector<std::optional<uint32_t>> kernels = internal::Align(runs.calls, graph.kernels);
    for (size_t i = 0; i < runs.calls.size(); ++i) {
      const Call& call = runs.calls[i];
      if (!kernels[i]) {
        AddOther(call, on_host, graph.compile_id);
        continue;
      }
      const bool goes_on = i > 0 && kernels[i - 1] == kernels[i] &&
                           internal::HandleOf(graph.kernels[*kernels[i]].key);
      AddKernel(*g, *kernels[i], TimeOf(call, on_host), goes_on);
    }
    if (on_host && HasCppKernels(*g) && !AnyCall(runs.calls, internal::IsCppKernel)) {
      problems_.Add(
          "no_cpp_time", {trace_.file},
          "C++ kernels have no events, so the time between calls is unattributed; compile "
          "with TORCHINDUCTOR_CPP_ENABLE_KERNEL_PROFILE=1",
          runs.between_calls_ns.count);
      times_.others.push_back({.name = "(C++ kernels without events)",
                               .compile_id = graph.compile_id,
                               .ns = runs.between_calls_ns});
    }
  }

  bool HasCppKernels(uint32_t graph) const {
    return std::ranges::any_of(names_[graph], internal::IsCppKernel);
  }

  static const Durations& TimeOf(const Call& call, bool on_host) {
    const bool is_cpp = internal::IsCppKernel(CommonName(call.name));
    return on_host || (is_cpp && call.kernels.empty()) ? call.host_ns : call.device_ns;
  }

  // With `goes_on`, the call is a further part of the same run as the last, as in a custom op. The
  // extremes of such a sum are only bounds.
  void AddKernel(uint32_t graph, uint32_t kernel, const Durations& ns, bool goes_on) {
    if (!goes_on) return times_.kernels.push_back({graph, kernel, ns});
    Durations& sum = times_.kernels.back().ns;
    sum = {std::max(sum.count, ns.count), SaturatingAdd(sum.total, ns.total),
           sum.count == ns.count ? SaturatingAdd(sum.min, ns.min)
                                 : (sum.count > ns.count ? sum : ns).min,
           SaturatingAdd(sum.max, ns.max)};
  }

  // Code that was compiled ahead of time marks no graphs, but a name that is unique still joins.
  void AddEager(const Call& call) {
    const bool on_host = !trace_.has_device_kernels;
    const std::string_view name = CommonName(call.name);
    const auto sites = sites_.find(name);
    if (sites != sites_.end() && sites->second.size() == 1 &&
        (internal::IsGenerated(name) || trace_.graphs.empty())) {
      AddKernel(sites->second[0].first, sites->second[0].second, TimeOf(call, on_host), false);
    } else {
      AddOther(call, on_host, "");
    }
  }

  void AddOther(const Call& call, bool on_host, const std::string& compile_id) {
    const std::string_view name = CommonName(call.name);
    const bool is_generated = internal::IsGenerated(name);
    std::string op = is_generated ? std::string(name) : call.name;
    if (call.is_bare_kernel && !is_generated) op.clear();
    for (const DeviceKernel& kernel : call.kernels) {
      times_.others.push_back({kernel.name, op, compile_id, is_generated, kernel.ns});
    }
    if (const Durations& ns = TimeOf(call, on_host); call.kernels.empty() && ns.count > 0) {
      times_.others.push_back({op, op, compile_id, is_generated, ns});
    }
  }

  const Log& log_;
  const Trace& trace_;
  Problems& problems_;
  std::vector<absl::flat_hash_set<std::string_view>> names_;  // Of kernels, by graph.
  absl::flat_hash_map<std::string_view, std::vector<std::pair<uint32_t, uint32_t>>> sites_;
  Times times_;
};

}  // namespace

Times Join(const Log& log, const Trace& trace, Problems& problems) {
  return Joiner(log, trace, problems).Run();
}

}  // namespace opblame::parser::inductor

#include "parser/inductor/internal/timeline.h"

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "parser/inductor/internal/kernel_names.h"

namespace opblame::parser::inductor::internal {
namespace {

constexpr std::string_view kGraphCall = "## Call CompiledFxGraph ";
constexpr std::string_view kRegion = "Torch-Compiled Region";
constexpr uint32_t kNoName = UINT32_MAX;

enum class SpanKind : uint8_t { kOther, kOperator, kGraphCall, kRegion, kBackward };

SpanKind KindOf(std::string_view name) {
  if (name.starts_with(kGraphCall)) return SpanKind::kGraphCall;
  if (name.starts_with(kRegion)) return SpanKind::kRegion;
  if (name == "CompiledFunctionBackward") return SpanKind::kBackward;
  const bool is_op = name.find("::") != std::string_view::npos && !name.starts_with("autograd::") &&
                     !name.starts_with("torch::autograd::");
  return is_op || IsGenerated(CommonName(name)) ? SpanKind::kOperator : SpanKind::kOther;
}

// "KEY" for "## Call CompiledFxGraph KEY ##". The key is "None" when caching is off.
std::string CacheKeyIn(std::string_view name) {
  if (!name.starts_with(kGraphCall)) return "";
  name.remove_prefix(kGraphCall.size());
  name = name.substr(0, name.find(' '));
  return name == "None" ? "" : std::string(name);
}

// "0/0" for "Torch-Compiled Region: 0/0".
std::string CompileIdIn(std::string_view name) {
  name.remove_prefix(std::min(kRegion.size() + 2, name.size()));
  return std::string(name.substr(0, name.find_first_of("_ ")));
}

// Finds kernels by one of their ids.
class KernelIndex {
 public:
  KernelIndex(const std::deque<KernelEvent>& kernels, uint32_t KernelEvent::* id) {
    entries_.reserve(kernels.size());
    for (uint32_t i = 0; i < kernels.size(); ++i) {
      if (kernels[i].*id != 0) entries_.push_back({kernels[i].*id, i});
    }
    if (!std::ranges::is_sorted(entries_)) std::ranges::sort(entries_);
  }

  struct Entry {
    uint32_t id, kernel;
    auto operator<=>(const Entry&) const = default;
  };

  std::span<const Entry> Find(uint32_t id) {
    // Ids mostly come in rising order, so the search is seldom needed.
    const bool is_here = (next_ == 0 || entries_[next_ - 1].id < id) &&
                         (next_ == entries_.size() || entries_[next_].id >= id);
    if (!is_here) next_ = std::ranges::lower_bound(entries_, id, {}, &Entry::id) - entries_.begin();
    const size_t first = next_;
    while (next_ < entries_.size() && entries_[next_].id == id) ++next_;
    return std::span(entries_).subspan(first, next_ - first);
  }

 private:
  std::vector<Entry> entries_;
  size_t next_ = 0;
};

void SortByNesting(std::deque<HostSpan>& spans) {
  const auto outer_first = [](const HostSpan& a, const HostSpan& b) {
    return std::tie(a.start_ns, b.end_ns, a.id) < std::tie(b.start_ns, a.end_ns, b.id);
  };
  if (!std::ranges::is_sorted(spans, outer_first)) std::ranges::sort(spans, outer_first);
}

// Walks through each thread in order of time, with the stack of spans that are open.
class Reducer {
 public:
  Reducer(Timeline& timeline, Trace& trace)
      : timeline_(timeline),
        trace_(trace),
        by_operator_(timeline.kernels, &KernelEvent::external_id),
        by_launch_(timeline.kernels, &KernelEvent::correlation) {
    for (const std::string& name : timeline.names) kinds_.push_back(KindOf(name));
    has_graph_calls_ = std::ranges::count(kinds_, SpanKind::kGraphCall) > 0;
  }

  void Run() {
    for (HostThread& thread : timeline_.threads) Walk(thread);
    for (KernelEvent& kernel : timeline_.kernels) {
      if (!kernel.claimed) AddBareKernel(kernel, false);
    }
  }

 private:
  struct OpenSpan {
    int64_t end_ns = 0;
    uint32_t region = kNoName;
    bool backward = false;
    bool in_graph = false;
    bool in_call = false;
    bool starts_graph = false;
    bool starts_call = false;
  };

  struct OneCall {
    uint32_t name;
    bool is_bare_kernel = false;
    int64_t host_ns = 0;
    std::vector<const KernelEvent*> kernels;
  };

  struct OneRun {
    // The graph's name, region and direction, and then the name of each call.
    std::vector<uint32_t> signature;
    int64_t between_calls_ns;
    std::vector<OneCall> calls;
  };

  void Walk(HostThread& thread) {
    SortByNesting(thread.operators);
    SortByNesting(thread.launches);
    auto launch = thread.launches.begin();
    for (const HostSpan& span : thread.operators) {
      for (; launch != thread.launches.end() && launch->start_ns < span.start_ns; ++launch)
        Launch(*launch);
      Open(span);
    }
    for (; launch != thread.launches.end(); ++launch) Launch(*launch);
    while (!open_.empty()) Close();
  }

  // Times are rounded, so neighbours can overlap a little. A span's middle says where it is.
  OpenSpan ParentOf(const HostSpan& span) {
    const int64_t middle = span.start_ns + (span.end_ns - span.start_ns) / 2;
    while (!open_.empty() && open_.back().end_ns <= middle) Close();
    return open_.empty() ? OpenSpan() : open_.back();
  }

  void Open(const HostSpan& span) {
    const OpenSpan parent = ParentOf(span);
    const SpanKind kind = kinds_[span.name];
    OpenSpan open = {span.end_ns, parent.region, parent.backward, parent.in_graph, parent.in_call};
    if (kind == SpanKind::kRegion || kind == SpanKind::kBackward) {
      open.backward = kind == SpanKind::kBackward;
      open.region = open.backward ? kNoName : span.name;
    }
    // Older versions mark no graph, and then these two are the nearest thing.
    open.starts_graph = has_graph_calls_ ? kind == SpanKind::kGraphCall
                                         : kind == SpanKind::kRegion || kind == SpanKind::kBackward;
    const int64_t duration_ns = span.end_ns - span.start_ns;
    if (open.starts_graph) {
      if (parent.in_graph && !parent.in_call) Exclude(duration_ns, runs_.back());
      open.in_graph = true;
      open.in_call = false;
      runs_.push_back({{span.name, open.region, open.backward}, duration_ns});
    } else if (!parent.in_call &&
               (kind == SpanKind::kOperator ||
                (kind == SpanKind::kOther && parent.starts_graph && has_graph_calls_))) {
      open.in_call = open.starts_call = true;
      calls_.push_back({.name = span.name, .host_ns = duration_ns});
    }
    open_.push_back(open);
    if (open.in_call) Claim(by_operator_.Find(span.id), open);
  }

  void Launch(const HostSpan& span) { Claim(by_launch_.Find(span.id), ParentOf(span)); }

  void Claim(std::span<const KernelIndex::Entry> entries, const OpenSpan& owner) {
    for (const KernelIndex::Entry& entry : entries) {
      KernelEvent& kernel = timeline_.kernels[entry.kernel];
      if (std::exchange(kernel.claimed, true)) continue;
      if (owner.in_call) {
        calls_.back().kernels.push_back(&kernel);
      } else {
        AddBareKernel(kernel, owner.in_graph);
      }
    }
  }

  void AddBareKernel(const KernelEvent& kernel, bool in_graph) {
    EndCall({.name = kernel.name, .is_bare_kernel = true, .kernels = {&kernel}}, in_graph);
  }

  void Close() {
    const OpenSpan open = open_.back();
    open_.pop_back();
    if (open.starts_call) {
      EndCall(std::move(calls_.back()), open.in_graph);
      calls_.pop_back();
    }
    if (open.starts_graph) {
      EndRun(runs_.back());
      runs_.pop_back();
    }
  }

  static void Exclude(int64_t ns, OneRun& run) {
    run.between_calls_ns -= std::min(ns, run.between_calls_ns);
  }

  void EndCall(OneCall call, bool in_graph) {
    if (in_graph) {
      OneRun& run = runs_.back();
      Exclude(call.host_ns, run);
      run.signature.push_back(call.name);
      run.calls.push_back(std::move(call));
      return;
    }
    const auto [found, is_new] = eager_indices_.try_emplace(call.name, trace_.eager_calls.size());
    if (is_new) trace_.eager_calls.emplace_back();
    Count(call, trace_.eager_calls[found->second]);
  }

  void EndRun(const OneRun& run) {
    const auto [found, is_new] = graph_indices_.try_emplace(run.signature, trace_.graphs.size());
    if (is_new) {
      const uint32_t region = run.signature[1];
      trace_.graphs.push_back({
          .cache_key = CacheKeyIn(timeline_.names[run.signature[0]]),
          .compile_id = region == kNoName ? "" : CompileIdIn(timeline_.names[region]),
          .backward = run.signature[2] != 0,
          .calls = std::vector<Call>(run.calls.size()),
      });
    }
    GraphRuns& graph = trace_.graphs[found->second];
    graph.between_calls_ns.Add(run.between_calls_ns);
    for (size_t i = 0; i < run.calls.size(); ++i) Count(run.calls[i], graph.calls[i]);
  }

  void Count(const OneCall& one, Call& all) const {
    if (all.host_ns.count == 0) {
      all.name = timeline_.names[one.name];
      all.is_bare_kernel = one.is_bare_kernel;
    }
    all.host_ns.Add(one.host_ns);
    int64_t device_ns = 0;
    for (const KernelEvent* event : one.kernels) {
      const std::string& name = timeline_.names[event->name];
      auto kernel = std::ranges::find(all.kernels, name, &DeviceKernel::name);
      if (kernel == all.kernels.end()) kernel = all.kernels.insert(kernel, {name});
      kernel->ns.Add(event->duration_ns);
      device_ns = SaturatingAdd(device_ns, event->duration_ns);
    }
    if (!one.kernels.empty()) all.device_ns.Add(device_ns);
  }

  Timeline& timeline_;
  Trace& trace_;
  KernelIndex by_operator_;
  KernelIndex by_launch_;
  std::vector<SpanKind> kinds_;  // By name.
  bool has_graph_calls_ = false;

  // Stacks of what is open.
  std::vector<OpenSpan> open_;
  std::vector<OneCall> calls_;
  std::vector<OneRun> runs_;

  absl::flat_hash_map<uint32_t, size_t> eager_indices_;
  absl::flat_hash_map<std::vector<uint32_t>, size_t> graph_indices_;
};

}  // namespace

bool MarksCompiledCode(std::string_view name) {
  return name.starts_with(kGraphCall) || name.starts_with(kRegion);
}

void Reduce(Timeline timeline, Trace& trace) { Reducer(timeline, trace).Run(); }

}  // namespace opblame::parser::inductor::internal

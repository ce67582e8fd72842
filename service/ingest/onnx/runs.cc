#include "service/ingest/onnx/runs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <absl/hash/hash.h>
#include <fmt/core.h>

#include "trace/aggregator.h"
#include "trace/operator_kind.h"

namespace opblame::ingest::onnx {
namespace {

using parser::onnx::KernelRun;
using parser::onnx::Profile;
using parser::onnx::Signature;
using parser::onnx::Span;

double Product(std::span<const int64_t> sizes) {
  double product = 1;
  for (const int64_t size : sizes)
    product = std::min(product * static_cast<double>(std::max<int64_t>(size, 0)), 1e15);
  return product;
}

trace::Arithmetic ArithmeticOf(std::string_view op_type, const Signature& call) {
  if (call.inputs.empty() || call.outputs.empty()) return {};
  using enum trace::OperatorKind;
  const trace::OperatorKind kind = trace::KindOfType(op_type);
  const std::vector<int64_t>& first = call.inputs[0].sizes;
  double flops = Product(call.outputs[0].sizes);
  trace::Math math = trace::MatmulOf(call.inputs[0].type);
  if ((op_type.ends_with("MatMul") || op_type.ends_with("Gemm")) && !first.empty()) {
    flops *= 2 * Product({&first.back(), 1});
  } else if ((op_type == "Conv" || op_type == "FusedConv") && call.inputs.size() > 1 &&
             call.inputs[1].sizes.size() > 2) {
    flops *= 2 * Product(std::span(call.inputs[1].sizes).subspan(1));
  } else if (kind == kView || kind == kConstant) {
    return {.math = trace::Math::kOther};
  } else if (kind == kCopy || op_type.starts_with("Reorder")) {
    flops = 0;
    math = trace::Math::kOther;
  } else if ((kind >= kElementwise && kind <= kReduction) || op_type.ends_with("Normalization") ||
             op_type.ends_with("Gelu")) {
    math = trace::Math::kOther;
  } else {
    return {};
  }
  return {std::llround(std::min(flops, 1e18)),
          call.input_bytes + call.output_bytes + WeightBytesOf(op_type, call), math};
}

bool RunsSubgraphs(std::string_view op_type) {
  constexpr std::array<std::string_view, 5> kTypes = {"Loop", "If", "Scan", "SequenceMap",
                                                      "Sampling"};
  return op_type.ends_with("Search") || std::ranges::count(kTypes, op_type) > 0;
}

// A run, or one of the stretches of a loop in which its body is not running.
struct Piece : KernelRun {
  uint32_t call = 0;
};

std::vector<Piece> WithoutBodies(const Profile& profile) {
  std::vector<Piece> pieces;
  absl::flat_hash_map<uint32_t, std::vector<Span>> outermost;  // So far, by thread.
  uint32_t call = 0;
  for (const KernelRun& run : profile.runs) {
    std::vector<Span>& earlier = outermost[run.thread];
    Piece rest = {run};
    if (RunsSubgraphs(profile.kernels[profile.signatures[run.signature].kernel].op_type)) {
      rest.call = ++call;
      for (; !earlier.empty() && earlier.back().start_ns >= run.start_ns; earlier.pop_back()) {
        pieces.emplace_back(rest).start_ns = std::min(earlier.back().end_ns, rest.end_ns);
        rest.end_ns = std::min(earlier.back().start_ns, rest.end_ns);
      }
    }
    pieces.push_back(rest);
    earlier.push_back(run);
  }
  return pieces;
}

// Whatever lies between the model's runs is the program's, and runs in several threads overlap. So
// they are laid end to end, and each is a step.
std::vector<trace::Interval> LayEndToEnd(std::vector<Span> runs, std::vector<Piece>& pieces) {
  constexpr int kMostAtOnce = 1024;
  std::ranges::stable_sort(runs, {}, &Span::start_ns);
  std::vector<trace::Interval> steps;
  int64_t end_ns = 0;
  for (const Span& run : runs) {
    const int64_t start_ns = end_ns;
    end_ns = std::min(start_ns + run.end_ns - run.start_ns, int64_t{1} << 60);
    steps.push_back({start_ns, end_ns});
  }
  for (Piece& piece : pieces) {
    const auto next = std::ranges::upper_bound(runs, piece.start_ns, {}, &Span::start_ns);
    // In parallel execution, a kernel has another thread than its run.
    auto own = runs.end();
    for (auto run = next; run != runs.begin() && next - run < kMostAtOnce;) {
      --run;
      if (run->end_ns >= piece.start_ns && (own == runs.end() || run->thread == piece.thread))
        own = run;
      if (run->thread == piece.thread) break;
    }
    const int64_t shift_ns =
        own == runs.end()
            ? end_ns + 1 - (runs.empty() ? 0 : std::min(runs.back().end_ns, piece.start_ns))
            : steps[own - runs.begin()].start_ns - own->start_ns;
    piece.start_ns += shift_ns;
    piece.end_ns += shift_ns;
  }
  return steps;
}

// The first runs allocate memory and choose algorithms. That shows beside later ones with the same
// shapes.
size_t WarmUpCount(std::span<const trace::Interval> steps, std::span<const Piece> pieces) {
  if (steps.size() < 2) return 0;
  std::vector<size_t> works(steps.size());
  for (const Piece& piece : pieces) {
    const auto next =
        std::ranges::upper_bound(steps, piece.start_ns, {}, &trace::Interval::start_ns);
    if (next != steps.begin() && piece.call == 0 && piece.start_ns <= next[-1].end_ns)
      works[next - steps.begin() - 1] += absl::HashOf(piece.signature);
  }
  const auto length = [&](size_t i) { return steps[i].end_ns - steps[i].start_ns; };
  absl::flat_hash_map<size_t, std::vector<int64_t>> later;
  for (size_t i = steps.size() / 2; i < steps.size(); ++i) later[works[i]].push_back(length(i));
  for (auto& [work, lengths] : later) std::ranges::sort(lengths);
  size_t count = 0;
  for (; count < steps.size() / 2; ++count) {
    const std::vector<int64_t>& lengths = later[works[count]];
    if (lengths.empty()) break;
    const int64_t usual_ns = lengths[lengths.size() / 2];
    if (length(count) <= usual_ns + usual_ns / (count == 0 ? 10 : 2)) break;
  }
  return count;
}

}  // namespace

int64_t WeightBytesOf(std::string_view op_type, const Signature& call) {
  if (op_type.starts_with("Fused")) op_type.remove_prefix(5);
  const bool lacks_matrix =
      (op_type == "MatMul" && call.inputs.size() == 1) ||
      (op_type == "Gemm" &&
       (call.inputs.size() == 1 || (call.inputs.size() == 2 && call.inputs[1].sizes.size() < 2)));
  if (!lacks_matrix || call.inputs[0].sizes.empty() || call.outputs.empty() ||
      call.outputs[0].sizes.empty())
    return call.weight_bytes;
  const std::vector<int64_t>& output = call.outputs[0].sizes;
  const double element_bytes =
      static_cast<double>(call.output_bytes) / std::max(Product(output), 1.0);
  const double elements = Product(std::array{call.inputs[0].sizes.back(), output.back()});
  return call.weight_bytes + std::llround(std::min(elements * element_bytes, 1e15));
}

trace::Rank RankOf(const Profile& profile, std::span<const trace::NodeId> nodes, Builder& builder) {
  std::vector<Piece> pieces = WithoutBodies(profile);
  std::vector<trace::Interval> steps;
  steps.reserve(profile.steps.size());
  for (const Span& step : profile.steps) steps.push_back({step.start_ns, step.end_ns});
  std::vector<trace::Interval> runs;
  runs.reserve(profile.model_runs.size());
  for (const Span& run : profile.model_runs) runs.push_back({run.start_ns, run.end_ns});
  if (steps.empty()) {
    runs = steps = LayEndToEnd(profile.model_runs, pieces);
    if (const size_t count = WarmUpCount(steps, pieces); count > 0) {
      steps.erase(steps.begin(), steps.begin() + static_cast<ptrdiff_t>(count));
      builder.run().notes.push_back(
          fmt::format("The first {} warm-up: in the totals, but in no step.",
                      count == 1 ? "run is" : fmt::format("{} runs are", count)));
    }
  }
  std::vector<trace::Arithmetic> arithmetic;
  arithmetic.reserve(profile.signatures.size());
  for (const Signature& call : profile.signatures)
    arithmetic.push_back(ArithmeticOf(profile.kernels[call.kernel].op_type, call));
  trace::StepPlan plan = trace::MarkedSteps(std::move(steps));
  // Between its kernels, a run is in the runtime and its profiler.
  trace::HostStates host(builder.run().stacks);
  std::ranges::sort(runs, {}, &trace::Interval::start_ns);
  for (const trace::Interval run : runs) host.Enter(run, {.cause = trace::IdleCause::kLaunch});
  host.Close(false);
  trace::Aggregator aggregator(plan, {&host, builder.keeps_events()});
  if (!plan.steps.empty()) aggregator.Watch(0, {plan.steps[0].start_ns, plan.steps.back().end_ns});
  std::ranges::stable_sort(pieces, {}, &Piece::start_ns);
  for (const Piece& piece : pieces) {
    const uint32_t kernel = profile.signatures[piece.signature].kernel;
    const bool is_copy = profile.kernels[kernel].op_type.starts_with("Memcpy");
    aggregator.Add({.start_ns = piece.start_ns,
                    .duration_ns = piece.end_ns - piece.start_ns,
                    .launch_ns = piece.start_ns,
                    .kernel = nodes[kernel],
                    .call = piece.call,
                    .activity = is_copy ? trace::Activity::kCopy : trace::Activity::kCompute},
                   arithmetic[piece.signature]);
  }
  return std::move(aggregator).Finish();
}

}  // namespace opblame::ingest::onnx

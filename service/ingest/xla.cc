// XLA's profile and HLO text. Each device is a rank.
#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include "parser/xla/origin.h"
#include "parser/xla/programs.h"
#include "service/ingest/builder.h"
#include "service/ingest/format.h"
#include "service/status_macros.h"
#include "trace/aggregator.h"

namespace opblame::ingest {
namespace {

namespace xla = parser::xla;
using trace::Evidence;
using trace::NodeId;
using trace::NodeKind;
using trace::Role;
using xla::Instruction;

using WorkByDevice = std::map<int32_t, std::vector<trace::Work>>;

trace::Activity ActivityOf(std::string_view opcode) {
  constexpr std::array<std::string_view, 6> kCollectives = {"all-gather",        "all-reduce",
                                                            "all-to-all",        "collective-",
                                                            "ragged-all-to-all", "reduce-scatter"};
  const auto is_it = [&](std::string_view name) { return opcode.starts_with(name); };
  // An event that names no instruction has the GPU's own name for it.
  if (is_it("Memcpy") || is_it("Memset")) return trace::Activity::kCopy;
  return std::ranges::any_of(kCollectives, is_it) || is_it("nccl") ? trace::Activity::kCommunication
                                                                   : trace::Activity::kCompute;
}

void AddWork(NodeId kernel, trace::Activity activity, const xla::DeviceTimes& times,
             WorkByDevice& work) {
  for (const auto& [device, events] : times) {
    int64_t odd_ps = 500;  // Carried on, so that the kernel's total is rounded once.
    for (const xla::Event& event : events) {
      odd_ps += event.duration_ps % 1000;
      work[device].push_back({.start_ns = event.start_ns,
                              .duration_ns = event.duration_ps / 1000 + odd_ps / 1000,
                              .launch_ns = event.launch_ns,
                              .kernel = kernel,
                              .activity = activity});
      odd_ps %= 1000;
    }
  }
}

trace::StepPlan StepsOf(const xla::Spans& spans) {
  std::vector<trace::Interval> marks;
  marks.reserve(spans.steps.size());
  for (const xla::Span& step : spans.steps) marks.push_back({step.start_ns, step.end_ns});
  if (!marks.empty()) return trace::MarkedSteps(std::move(marks));
  std::map<std::string_view, uint64_t> programs;
  std::vector<trace::OutermostCall> calls;
  calls.reserve(spans.program_runs.size());
  for (const xla::Span& run : spans.program_runs)
    calls.push_back({programs.try_emplace(run.name, programs.size()).first->second,
                     {run.start_ns, run.end_ns}});
  return trace::RepeatedSteps(calls);
}

void AddRanks(const xla::Programs& read, WorkByDevice work, Builder& builder) {
  for (auto& [device, events] : work) {
    std::ranges::sort(events, {}, &trace::Work::start_ns);
    trace::Aggregator aggregator(StepsOf(read.spans.at(device)));
    for (const trace::Work& event : std::exchange(events, {})) aggregator.Add(event);
    builder.RankNumbered(device).device = device;
    AddWindow(std::move(aggregator).Finish(), builder.RankNumbered(device));
  }
}

bool HasOrigin(const Instruction& instruction) {
  return !instruction.op_name.empty() || instruction.frame;
}

bool OnlyMovesData(const Instruction* instruction) {
  constexpr std::array<std::string_view, 10> kOpcodes = {
      "bitcast",   "broadcast",  "constant", "convert",   "copy",
      "copy-done", "copy-start", "reshape",  "transpose", "tuple"};
  return std::ranges::count(kOpcodes, instruction->opcode) > 0;
}

// Adds one program: line, the framework's operation, HLO instruction, any nested fusions, kernel.
class ProgramImporter {
 public:
  ProgramImporter(const xla::Program& program, Builder& builder)
      : program_(program),
        module_(program.module),
        compilation_(module_.program_id ? std::to_string(*module_.program_id) : ""),
        builder_(builder) {}

  // Each member that it meets is taken from `allowance`. False if that runs out.
  bool Run(int64_t& allowance, WorkByDevice& work) {
    std::vector<std::vector<const Instruction*>> contents;
    contents.reserve(program_.kernels.size());
    for (const xla::Kernel& kernel : program_.kernels) {
      contents.push_back(Contents(InstructionOf(kernel), allowance));
      if (allowance < 0) return false;
    }
    AddOperations(contents);
    for (size_t i = 0; i < contents.size(); ++i) {
      AddWork(AddKernel(contents[i]), ActivityOf(contents[i][0]->opcode), program_.kernels[i].times,
              work);
    }
    return true;
  }

 private:
  using OperationKey = std::pair<std::optional<uint32_t>, std::string_view>;

  // An operation as the framework traced it. XLA may make many instructions of one.
  struct Operation {
    const Instruction* example;
    std::vector<const xla::Frame*> frames;
  };

  const Instruction& InstructionOf(const xla::Kernel& kernel) const {
    return module_.computations[kernel.computation].instructions[kernel.instruction];
  }

  // The instruction, and then everything nested in it.
  std::vector<const Instruction*> Contents(const Instruction& instruction,
                                           int64_t& allowance) const {
    std::vector<const Instruction*> all = {&instruction};
    absl::flat_hash_set<const Instruction*> seen = {&instruction};
    for (size_t i = 0; i < all.size() && allowance >= 0; ++i) {
      for (const Instruction* member : MembersOf(module_, *all[i])) {
        --allowance;
        if (seen.insert(member).second) all.push_back(member);
      }
    }
    return all;
  }

  // From the compiled function down. Its callers have no bearing on what was compiled.
  std::vector<const xla::Frame*> FramesOf(const Instruction& instruction) const {
    if (!instruction.frame) return {};
    std::vector<const xla::Frame*> frames = UserFrames(module_, *instruction.frame);
    const auto root = std::ranges::find_if(
        frames, [&](const xla::Frame* frame) { return module_.name == "jit_" + frame->function; });
    if (root != frames.end()) frames.erase(frames.begin(), root);
    return frames;
  }

  // In the order of the source, which tells apart those with equal match keys.
  void AddOperations(const std::vector<std::vector<const Instruction*>>& contents) {
    std::vector<Operation> operations;
    bool has_scopes = false;
    for (const std::vector<const Instruction*>& instructions : contents) {
      for (const Instruction* instruction : instructions) {
        if (!HasOrigin(*instruction) ||
            !operations_.try_emplace({instruction->frame, instruction->op_name}).second)
          continue;
        operations.push_back({instruction, FramesOf(*instruction)});
        has_scopes = has_scopes || !xla::ScopeOf(instruction->op_name).empty();
      }
    }
    // Within a line, the order of the kernels must not decide: it changes with the schedule.
    std::ranges::sort(operations, {}, [](const Operation& operation) {
      return std::tie(operation.example->frame, operation.example->op_name);
    });
    std::ranges::stable_sort(operations, [](const Operation& a, const Operation& b) {
      return std::ranges::lexicographical_compare(a.frames, b.frames, {}, &xla::Frame::line,
                                                  &xla::Frame::line);
    });
    for (const Operation& operation : operations) AddOperation(operation, has_scopes);
  }

  // Modules are the program's named scopes if it has any, and else its functions.
  void AddOperation(const Operation& operation, bool has_scopes) {
    const Instruction& example = *operation.example;
    std::vector<std::string_view> functions;
    for (const xla::Frame* frame : operation.frames) {
      const bool is_named = !frame->function.empty() && frame->function != "<module>";
      if (is_named && module_.name != "jit_" + frame->function)
        functions.push_back(frame->function);
    }
    const std::string path = fmt::to_string(fmt::join(functions, "/"));
    const std::string_view name = example.op_name.empty() ? example.opcode : example.op_name;
    const std::string_view within_program =
        name.substr(name.starts_with("jit(") ? name.find('/') + 1 : 0);
    const xla::Frame* frame = operation.frames.empty() ? nullptr : operation.frames.back();
    const NodeId id = builder_.AddNode({
        .kind = NodeKind::kOperator,
        .text = name,
        .op_type = xla::PrimitiveOf(name),
        .scope = {module_.name, compilation_, has_scopes ? xla::ScopeOf(name) : path},
        .match_key = fmt::format("{}{}{}", path, path.empty() ? "" : ": ", within_program),
        .file = frame != nullptr ? std::string_view(frame->file) : "",
        .line = frame != nullptr ? frame->line : 0,
    });
    if (frame != nullptr)
      builder_.AddStep(builder_.LineAt(frame->file, frame->line, "", frame->function), id,
                       "tracing");
    operations_[{example.frame, example.op_name}] = id;
  }

  NodeId OperationOf(const Instruction& instruction) const {
    return operations_.at({instruction.frame, instruction.op_name});
  }

  NodeId AddInstruction(NodeKind kind, const Instruction& instruction, Role role) {
    return builder_.AddNode({kind,
                             instruction.name,
                             instruction.opcode,
                             role,
                             {module_.name, compilation_},
                             instruction.opcode});
  }

  static Role RoleOf(std::span<const Instruction* const> contents) {
    const std::span members = contents.subspan(1);
    const bool has_origin =
        std::ranges::any_of(contents, [](const Instruction* part) { return HasOrigin(*part); });
    if (!has_origin && std::ranges::all_of(members.empty() ? contents : members, OnlyMovesData))
      return Role::kInserted;
    if (members.empty()) return Role::kSingle;
    return members.size() > 1 ? Role::kFusion : Role::kRenamed;
  }

  NodeId AddKernel(std::span<const Instruction* const> contents) {
    const Instruction& instruction = *contents[0];
    const NodeId kernel = AddInstruction(NodeKind::kKernel, instruction, RoleOf(contents));
    if (contents.size() == 1 && HasOrigin(instruction))
      builder_.AddStep(OperationOf(instruction), kernel, "lowering");

    // A fusion's own metadata names one origin at most, so it counts only if its members have none.
    const std::span members = contents.subspan(1);
    const bool inherits =
        HasOrigin(instruction) &&
        std::ranges::none_of(members, [](const Instruction* member) { return HasOrigin(*member); });
    absl::flat_hash_map<const Instruction*, NodeId> nodes = {{&instruction, kernel}};
    for (const Instruction* member : members) {
      const bool is_leaf = MembersOf(module_, *member).empty();
      const bool is_inserted = is_leaf && !inherits && !HasOrigin(*member) && !operations_.empty();
      const NodeId id = nodes[member] = AddInstruction(
          NodeKind::kOperator, *member, is_inserted ? Role::kInserted : Role::kUnknown);
      if (is_leaf && HasOrigin(*member)) builder_.AddStep(OperationOf(*member), id, "lowering");
      if (is_leaf && inherits)
        builder_.AddStep(OperationOf(instruction), id, "lowering", Evidence::kInferred);
    }
    for (const Instruction* fusion : contents) {
      for (const Instruction* member : MembersOf(module_, *fusion)) {
        builder_.AddStep(nodes.at(member), nodes.at(fusion), fusion->opcode);
      }
    }
    return kernel;
  }

  const xla::Program& program_;
  const xla::Module& module_;
  const std::string compilation_;
  Builder& builder_;
  absl::flat_hash_map<OperationKey, NodeId> operations_;
};

void AddNotes(const xla::Programs& read, std::vector<std::string>& notes) {
  bool has_times = !read.unjoined.empty();
  bool has_lines = false;
  for (const xla::Program& program : read.programs) {
    has_lines |= !program.module.frames.empty();
    has_times |= std::ranges::any_of(
        program.kernels, [](const xla::Kernel& kernel) { return !kernel.times.empty(); });
  }
  if (!has_times)
    notes.emplace_back("There are no times: add the *.xplane.pb from jax.profiler.trace().");
  if (!has_lines) {
    notes.emplace_back(
        "There are no source lines: add the HLO, with its metadata, from compile().as_text().");
  }
  if (std::ranges::any_of(read.unjoined, &xla::Unjoined::is_unlabelled)) {
    notes.emplace_back(
        "Some events name no instruction. XLA does not label its own copies, and labels kernels in "
        "command buffers only with XLA_FLAGS=--xla_gpu_enable_command_buffer= (empty).");
  }
  if (read.late_ps > 0) {
    notes.push_back(fmt::format(
        "Some ops went on in other threads after their events ended. That time, up to {:.1f} ms "
        "with waiting, is not counted.",
        static_cast<double>(read.late_ps) / 1e9));
  }
}

// Every kernel has its own copy of what it calls, so a small input could make a huge graph.
int64_t MemberAllowance(const xla::Programs& read) {
  int64_t allowance = 1'000'000;
  for (const xla::Program& program : read.programs) {
    for (const xla::Computation& computation : program.module.computations)
      allowance += 32 * std::ssize(computation.instructions);
  }
  return allowance;
}

absl::StatusOr<Run> ReadProfiles(std::span<const parser::File> files) {
  Builder builder;
  ASSIGN_OR_RETURN(const xla::Programs read, xla::ReadPrograms(files, builder.run().problems));
  int64_t allowance = MemberAllowance(read);
  WorkByDevice work;
  for (const xla::Program& program : read.programs) {
    if (ProgramImporter(program, builder).Run(allowance, work)) continue;
    return absl::ResourceExhaustedError(fmt::format(
        "{}: the kernels of {} share computations so often that they have more than the limit of "
        "{} members; give the module as XLA wrote it after optimising",
        files[0].name(), program.module.name, MemberAllowance(read)));
  }
  for (const xla::Unjoined& events : read.unjoined) {
    const NodeId kernel =
        builder.AddNode({.kind = NodeKind::kKernel,
                         .text = events.name,
                         .scope = {events.module_name},
                         .match_key = events.name.substr(0, events.name.find('.'))});
    AddWork(kernel, ActivityOf(events.name), events.times, work);
  }
  AddRanks(read, std::move(work), builder);
  for (const auto& [file, at] : read.environments)
    builder.run().parts.push_back({file, {at.start_ns, at.stop_ns}, at.host, at.host});
  AddNotes(read, builder.run().notes);
  return std::move(builder).Finish(files[0].name());
}

}  // namespace

extern const Format kXla = {
    "xla", "an XLA profile (*.xplane.pb) or HLO text",
    [](std::span<const parser::File> files) { return FilesThat(xla::IsXlaFile, files); },
    ReadProfiles};

}  // namespace opblame::ingest

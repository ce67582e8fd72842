#include "service/ingest/pytorch/vocabulary.h"

#include <array>
#include <utility>

#include <absl/strings/str_split.h>

#include "parser/inductor/kernel_names.h"
#include "parser/io/text.h"
#include "service/ingest/pytorch/arithmetic.h"

namespace opblame::ingest::pytorch {
namespace {

namespace kineto = parser::kineto;
using kineto::Category;
using kineto::HostKind;
using trace::Claim;
using trace::FrameKind;

// Shapes that differ at every call must not fill the memory. Later ones are left out.
constexpr size_t kMaxShapeBytes = 32 << 20;

std::string ForFrame(std::string_view text) {
  return parser::ToValidUtf8(text.substr(0, trace::kMaxFrameTextBytes));
}

Claim ClaimOf(HostKind kind, const Meaning& meaning) {
  if (kind == HostKind::kAten) return Claim::kStrongest;
  if (kind == HostKind::kLibraryOperator || meaning.is_cpp || meaning.is_triton)
    return Claim::kStrong;
  const bool is_weak =
      kind == HostKind::kOther || kind == HostKind::kBuiltinNode || kind == HostKind::kCustomNode;
  return is_weak ? Claim::kWeak : Claim::kNone;
}

trace::IdleCause IdleCauseOf(kineto::Chore chore) {
  using enum trace::IdleCause;
  constexpr std::array kCauses = {kUnknown, kData, kCompile, kGarbage};
  return kCauses[static_cast<size_t>(chore)];
}

trace::SpanType TypeOfRuntimeCall(kineto::RuntimeKind kind) {
  using enum kineto::RuntimeKind;
  trace::SpanType type = {.is_launch = true,
                          .starts_work = kind == kKernelLaunch || kind == kGraphLaunch,
                          .may_block = kind == kCopy};
  if (kind == kSync) type.idle_cause = trace::IdleCause::kSync;
  if (kind == kAllocation) type.idle_cause = trace::IdleCause::kAllocation;
  return type;
}

}  // namespace

NameId Vocabulary::NameOf(std::string_view raw) {
  if (const auto known = name_ids_.find({raw.data(), raw.size()}); known != name_ids_.end())
    return known->second;
  collective_kernels_.push_back(
      kineto::IsCollectiveKernel(names_.emplace_back(kineto::DecodeName(raw))));
  return name_ids_[raw_names_.emplace_back(raw)] = names_.size() - 1;
}

std::vector<NameId> Vocabulary::ImportNames(const Vocabulary& other) {
  std::vector<NameId> ids;
  ids.reserve(other.raw_names_.size());
  for (const std::string& raw : other.raw_names_) ids.push_back(NameOf(raw));
  return ids;
}

uint32_t Vocabulary::TypeOf(const kineto::Event& event) {
  if (event.category == Category::kPython && kineto::IsBuiltin(event.name))
    return trace::kNoSpanType;
  auto& ids = type_ids_[static_cast<size_t>(event.category)];
  const std::string_view values =
      !event.input_values.empty() && NeedsValues(event.name) ? event.input_values : "";
  size_t shape_size = event.input_dims.size() + event.input_types.size() + values.size();
  absl::string_view key(event.name.data(), event.name.size());
  if (shape_size + event.kernel.size() > 0) {
    key_.assign(event.name).push_back('"');
    key =
        key_.append(event.kernel).append(event.input_dims).append(event.input_types).append(values);
  }
  auto known = ids.find(key);
  if (known == ids.end() && shape_bytes_ > kMaxShapeBytes) {
    key.remove_suffix(std::exchange(shape_size, 0));
    known = ids.find(key);
  }
  if (known != ids.end()) return known->second;
  if (shape_size > 0) shape_bytes_ += key.size();
  return ids[key] = AddType(event, values, shape_size > 0);
}

uint32_t Vocabulary::AddType(const kineto::Event& event, std::string_view values, bool has_shapes) {
  trace::SpanType type;
  Meaning meaning;
  if (event.category == Category::kPython || event.category == Category::kLine) {
    if (!DescribePython(kineto::DecodeName(event.name), event.category, type))
      return trace::kNoSpanType;
  } else if (event.category == Category::kRuntime) {
    meaning.runtime = kineto::KindOfRuntimeCall(event.name);
    type = TypeOfRuntimeCall(meaning.runtime);
    if (!event.kernel.empty()) meaning.kernel = NameOf(event.kernel);
  } else {
    DescribeHost(event,
                 has_shapes ? kineto::ParseInputs(event.input_dims, event.input_types, values)
                            : std::vector<kineto::Input>(),
                 type, meaning);
  }
  types_.push_back(type);
  meanings_.push_back(meaning);
  return types_.size() - 1;
}

uint32_t Vocabulary::TypeOfCaller(std::string_view call_stack) {
  const auto [found, is_new] = callers_.try_emplace(std::string(call_stack), trace::kNoSpanType);
  if (!is_new) return found->second;
  for (const absl::string_view raw : absl::StrSplit(found->first, ';')) {
    const std::string name = kineto::DecodeName({raw.data(), raw.size()});
    const std::optional<kineto::PythonFrame> frame = kineto::ParseFrame(name);
    if (!frame || kineto::IsFramework(frame->file)) continue;
    types_.push_back({stacks_.Intern(
        {FrameKind::kLine, ForFrame(frame->function), ForFrame(frame->file), frame->line})});
    meanings_.emplace_back();
    return found->second = types_.size() - 1;
  }
  return trace::kNoSpanType;
}

bool Vocabulary::DescribePython(std::string_view name, Category category, trace::SpanType& type) {
  if (const auto call = kineto::ParseModuleCall(name)) {
    type.frame = stacks_.Intern({.kind = FrameKind::kModule,
                                 .name = ForFrame(call->instance),
                                 .detail = ForFrame(call->class_name)});
    return true;
  }
  const std::optional<kineto::PythonFrame> frame = kineto::ParseFrame(name);
  type.idle_cause = IdleCauseOf(frame ? kineto::ChoreOf(*frame) : kineto::ChoreOf(name));
  if (!frame) return type.idle_cause != trace::IdleCause::kUnknown;
  // The recorder gives lines only to the user's code, and knows that better than a name can tell.
  if (category == Category::kLine || !kineto::IsFramework(frame->file)) {
    const FrameKind kind = category == Category::kLine ? FrameKind::kLine : FrameKind::kFunction;
    type.frame =
        stacks_.Intern({kind, ForFrame(frame->function), ForFrame(frame->file), frame->line});
    return true;
  }
  if (kineto::IsRecomputation(*frame)) type.phase = trace::Phase::kRecompute;
  return type.phase == trace::Phase::kRecompute || type.idle_cause != trace::IdleCause::kUnknown;
}

void Vocabulary::DescribeHost(const kineto::Event& event, std::span<const kineto::Input> inputs,
                              trace::SpanType& type, Meaning& meaning) {
  meaning.name = NameOf(event.name);
  const std::string_view text = name(meaning.name);
  const HostKind kind = kineto::KindOfHostEvent(text);
  meaning.mark = parser::inductor::MarkOf(text);
  meaning.is_collective = kineto::IsCollectiveOnHost(text);
  meaning.arithmetic = ArithmeticOf(text, inputs);
  type.is_visited = meaning.arithmetic.is_known();
  type.idle_cause = IdleCauseOf(kineto::ChoreOf(text));
  type.is_program = meaning.mark != parser::inductor::Mark::kNone;
  type.is_step = kind == HostKind::kStep || kind == HostKind::kServingStep;
  if (kind == HostKind::kOptimizer) type.phase = trace::Phase::kOptimizer;
  type.is_update = text.starts_with("Optimizer.step");
  if (kind == HostKind::kStep || kind == HostKind::kOptimizer) return;
  if (event.category == Category::kBackwardRange) type.phase = trace::Phase::kBackward;
  if (event.category == Category::kOptimizerRange) type.phase = trace::Phase::kOptimizer;
  if (event.category != Category::kOperator && !meaning.is_collective) {
    if (!type.is_program) type.frame = stacks_.Intern({FrameKind::kRange, ForFrame(text)});
    return;
  }
  if (kind == HostKind::kNodeWrapper || kind == HostKind::kBuiltinNode ||
      kind == HostKind::kCustomNode)
    type.phase = trace::Phase::kBackward;
  if (type.is_program) return;
  const std::string_view common_name = parser::inductor::CommonName(text);
  meaning.is_cpp = parser::inductor::IsCppKernel(common_name);
  meaning.is_triton = parser::inductor::IsTritonKernel(common_name);
  type.claim = ClaimOf(kind, meaning);
  if (type.claim == Claim::kNone) return;
  meaning.is_cpu_kernel = kind != HostKind::kBuiltinNode;
  type.frame = stacks_.Intern({.kind = FrameKind::kOperator,
                               .name = ForFrame(text),
                               .detail = ForFrame(DescribeInputs(inputs))});
}

}  // namespace opblame::ingest::pytorch

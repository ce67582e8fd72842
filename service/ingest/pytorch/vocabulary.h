// The distinct names of a profile's events, each read once.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "parser/inductor/join.h"
#include "parser/kineto/inputs.h"
#include "parser/kineto/names.h"
#include "parser/kineto/trace.h"
#include "trace/host_timeline.h"

namespace opblame::ingest::pytorch {

using NameId = uint32_t;
inline constexpr NameId kNoName = UINT32_MAX;

// What a span type is to PyTorch.
struct Meaning {
  NameId name = kNoName;
  NameId kernel = kNoName;  // That which a launch names.
  parser::kineto::RuntimeKind runtime = parser::kineto::RuntimeKind::kOther;
  parser::inductor::Mark mark = parser::inductor::Mark::kNone;
  bool is_cpu_kernel = false;  // If no other holds it.
  bool is_collective = false;
  bool is_cpp = false;  // Inductor wrote it.
  bool is_triton = false;
  trace::Arithmetic arithmetic;
};

class Vocabulary {
 public:
  explicit Vocabulary(trace::Stacks& stacks) : stacks_(stacks) {}

  // For a host event. It is kNoSpanType for one that says nothing, such as PyTorch's own frames.
  uint32_t TypeOf(const parser::kineto::Event& event);
  // For the innermost line of the user's in an event's own `call_stack`, if there is one.
  uint32_t TypeOfCaller(std::string_view call_stack);
  NameId NameOf(std::string_view raw);
  // The id here of each name there.
  std::vector<NameId> ImportNames(const Vocabulary& other);

  std::span<const trace::SpanType> types() const { return types_; }
  const Meaning& meaning(uint32_t type) const { return meanings_[type]; }
  std::string_view name(NameId id) const {
    return id == kNoName ? "" : std::string_view(names_[id]);
  }
  bool is_collective_kernel(NameId id) const { return collective_kernels_[id]; }

 private:
  uint32_t AddType(const parser::kineto::Event& event, std::string_view values, bool has_shapes);
  bool DescribePython(std::string_view name, parser::kineto::Category category,
                      trace::SpanType& type);
  void DescribeHost(const parser::kineto::Event& event,
                    std::span<const parser::kineto::Input> inputs, trace::SpanType& type,
                    Meaning& meaning);

  trace::Stacks& stacks_;
  std::vector<trace::SpanType> types_;
  std::vector<Meaning> meanings_;
  std::deque<std::string> names_;
  std::vector<bool> collective_kernels_;  // By name.
  std::deque<std::string> raw_names_;
  absl::flat_hash_map<absl::string_view, NameId> name_ids_;
  // By category. The key is the name, and then any kernel and shapes.
  std::array<absl::flat_hash_map<std::string, uint32_t>, parser::kineto::kCategoryCount> type_ids_;
  absl::flat_hash_map<std::string, uint32_t> callers_;
  size_t shape_bytes_ = 0;
  std::string key_;
};

}  // namespace opblame::ingest::pytorch

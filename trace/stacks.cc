#include "trace/stacks.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "trace/internal/string_pool.h"

namespace opblame::trace {

struct Stacks::Index {
  internal::StringPool strings;
  absl::flat_hash_map<std::tuple<FrameKind, uint32_t, uint32_t, int32_t, uint32_t>, FrameId> frames;
  absl::flat_hash_map<std::pair<StackId, FrameId>, StackId> stacks;
};

Stacks::Stacks() : index_(std::make_unique<Index>()) {}
Stacks::Stacks(Stacks&&) noexcept = default;
Stacks& Stacks::operator=(Stacks&&) noexcept = default;
Stacks::~Stacks() = default;

FrameId Stacks::Intern(const Frame& frame) {
  internal::StringPool& strings = index_->strings;
  const uint32_t name = strings.Intern(frame.name);
  const uint32_t file = strings.Intern(frame.file);
  const uint32_t detail = strings.Intern(frame.detail);
  const auto [found, is_new] =
      index_->frames.try_emplace({frame.kind, name, file, frame.line, detail}, frames_.size());
  if (is_new)
    frames_.push_back({frame.kind, strings[name], strings[file], frame.line, strings[detail]});
  return found->second;
}

StackId Stacks::Push(StackId parent, FrameId frame) {
  const auto [found, is_new] = index_->stacks.try_emplace({parent, frame}, links_.size());
  if (is_new) links_.push_back({parent, frame});
  return found->second;
}

std::vector<StackId> Stacks::Import(const Stacks& other, std::vector<bool> wanted) {
  wanted.resize(other.stack_count(), wanted.empty());
  for (StackId id = other.stack_count() - 1; id != kEmptyStack; --id) {
    if (wanted[id]) wanted[other.parent(id)] = true;
  }
  std::vector<StackId> ids(other.stack_count(), kEmptyStack);
  for (StackId id = 1; id < other.stack_count(); ++id) {
    if (wanted[id]) ids[id] = Push(ids[other.parent(id)], other.frame(other.innermost(id)));
  }
  return ids;
}

bool Stacks::Has(FrameKind kind) const {
  return std::ranges::count(frames_, kind, &Frame::kind) > 0;
}

std::vector<FrameId> Stacks::FramesOf(StackId id) const {
  std::vector<FrameId> frames;
  for (; id != kEmptyStack; id = parent(id)) frames.push_back(innermost(id));
  std::ranges::reverse(frames);
  return frames;
}

}  // namespace opblame::trace

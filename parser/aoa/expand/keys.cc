#include "parser/aoa/expand/keys.h"

#include <string>

namespace opblame::parser::aoa {
namespace {

constexpr std::string_view kStateSuffixes[] = {".w_0", ".moment1_0", ".moment2_0",
                                               ".beta1_pow_acc_0", ".beta2_pow_acc_0"};

// How well a key's shape and dtype stand for its parameter's.
int Authority(std::string_view key) {
  const StateKey state = StateKey::Of(key);
  return state.suffix.empty() ? 2 : static_cast<int>(state.has_parameters_shape());
}

}  // namespace

StateKey StateKey::Of(std::string_view key) {
  if (key.ends_with("_0")) {
    for (const std::string_view suffix : kStateSuffixes) {
      if (key.ends_with(suffix)) return {key.substr(0, key.size() - suffix.size()), suffix};
    }
  }
  return {key, ""};
}

Keys::Keys(const Inventory* inventory, Names& names) : inventory_(inventory), names_(names) {
  if (inventory == nullptr) return;

  tensor_of_.assign(names.size() + inventory->size(), kNone);
  parameter_of_.reserve(inventory->size());
  for (uint32_t index = 0; index < inventory->size(); ++index) {
    const std::string_view key = (*inventory)[index].name;
    const Name parameter = names.Intern(StateKey::Of(key).parameter);
    parameter_of_.push_back(parameter);
    const bool is_new = !Has(parameter);
    if (is_new) parameters_.push_back(parameter);
    if (is_new || Authority(key) > Authority(TensorOf(parameter).name))
      tensor_of_[parameter] = index;
  }
}

std::optional<uint32_t> Keys::ShardCount(Name parameter) const {
  if (!Has(parameter) || Authority(TensorOf(parameter).name) == 0) return 1;
  const uint32_t count = TensorOf(parameter).shard_count;
  if (parameters_.size() == inventory_->size()) return count;
  for (const std::string_view suffix : kStateSuffixes) {
    const std::string key = std::string(names_[parameter]).append(suffix);
    const uint32_t state = inventory_->Find(key);
    if (state != kNone && Authority(key) > 0 && (*inventory_)[state].shard_count != count) {
      return std::nullopt;
    }
  }
  return count;
}

NameIndex& Keys::index() {
  if (!index_) index_.emplace(names_, parameters_);
  return *index_;
}

}  // namespace opblame::parser::aoa

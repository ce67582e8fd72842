// An inventory as rules see it: parameters, which their optimizer state follows.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "parser/aoa/expand/pattern.h"
#include "parser/aoa/inventory.h"
#include "parser/aoa/names.h"

namespace opblame::parser::aoa {

// A key, parted into its parameter and the suffix that marks optimizer state.
struct StateKey {
  static StateKey Of(std::string_view key);

  // The two `beta` keys are a number each, whatever their parameter's shape.
  bool has_parameters_shape() const { return !suffix.starts_with(".beta"); }

  std::string_view parameter;
  std::string_view suffix;  // Empty for the parameter itself.
};

class Keys {
 public:
  // A null `inventory` has no keys. Both arguments must outlive this.
  Keys(const Inventory* inventory, Names& names);

  const Inventory* inventory() const { return inventory_; }

  // In order of first appearance.
  const std::vector<Name>& parameters() const { return parameters_; }
  bool Has(Name parameter) const {
    return parameter < tensor_of_.size() && tensor_of_[parameter] != kNone;
  }

  // The parameter of the inventory's tensor at `index`.
  Name ParameterOf(uint32_t index) const { return parameter_of_[index]; }

  // The parameter's own tensor or, failing that, the state that says most about it.
  Tensor TensorOf(Name parameter) const { return (*inventory_)[tensor_of_[parameter]]; }

  // How many shards the parameter has: 1 if it is unknown, nothing if its state disagrees.
  std::optional<uint32_t> ShardCount(Name parameter) const;

  NameIndex& index();

 private:
  const Inventory* inventory_;
  const Names& names_;
  std::vector<Name> parameters_;
  std::vector<Name> parameter_of_;
  std::vector<uint32_t> tensor_of_;  // By name.
  std::optional<NameIndex> index_;
};

}  // namespace opblame::parser::aoa

// The uploaded files of a question about AOA rules.
#pragma once

#include <optional>
#include <span>

#include <absl/status/statusor.h>

#include "parser/aoa/inventory.h"
#include "parser/aoa/rules.h"
#include "parser/io/file.h"

namespace opblame::api {

struct AoaInputs {
  // Sorts `files` by the roles in aoa.h, and reads them.
  static absl::StatusOr<AoaInputs> Read(std::span<const parser::File> files, bool reverse);

  const parser::aoa::Inventory* destination_or_null() const {
    return destination ? &*destination : nullptr;
  }

  parser::aoa::Rules rules;
  parser::aoa::Inventory source;
  std::optional<parser::aoa::Inventory> destination;
  std::optional<parser::aoa::Rules> save_rules;
};

}  // namespace opblame::api

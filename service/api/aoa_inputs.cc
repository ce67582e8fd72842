#include "service/api/aoa_inputs.h"

#include <vector>

#include <fmt/core.h>

#include "parser/aoa/inventory_files.h"
#include "service/api/aoa.h"
#include "service/status_macros.h"

namespace opblame::api {
namespace {

using parser::File;

std::vector<File> FilesOf(std::span<const File> files, std::string_view role) {
  std::vector<File> chosen;
  for (const File& file : files) {
    if (file.name().starts_with(role))
      chosen.push_back(file.Renamed(file.name().substr(role.size())));
  }
  return chosen;
}

}  // namespace

absl::StatusOr<AoaInputs> AoaInputs::Read(std::span<const File> files, bool reverse) {
  const std::vector<File> rules = FilesOf(files, kRulesRole);
  const std::vector<File> source = FilesOf(files, kSourceRole);
  const std::vector<File> destination = FilesOf(files, kDestinationRole);
  const std::vector<File> save_rules = FilesOf(files, kSaveRulesRole);
  if (rules.size() != 1 || source.empty() || save_rules.size() > 1 ||
      rules.size() + source.size() + destination.size() + save_rules.size() != files.size()) {
    return absl::InvalidArgumentError(
        fmt::format("upload one file named {}NAME and some named {}NAME; any others must be {}NAME "
                    "or one {}NAME",
                    kRulesRole, kSourceRole, kDestinationRole, kSaveRulesRole));
  }
  AoaInputs inputs;
  ASSIGN_OR_RETURN(inputs.rules, parser::aoa::ReadRules(rules[0]));
  inputs.rules.reverse |= reverse;
  ASSIGN_OR_RETURN(inputs.source, parser::aoa::ReadInventory(source));
  if (!destination.empty()) {
    ASSIGN_OR_RETURN(inputs.destination, parser::aoa::ReadInventory(destination));
  }
  if (!save_rules.empty()) {
    ASSIGN_OR_RETURN(inputs.save_rules, parser::aoa::ReadRules(save_rules[0]));
  }
  return inputs;
}

}  // namespace opblame::api

#include "service/ingest/ingest.h"

#include <optional>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "service/ingest/ascend.h"
#include "service/ingest/inductor.h"
#include "service/ingest/run_file.h"
#include "service/ingest/tensorrt.h"
#include "service/ingest/xla.h"
#include "service/status_macros.h"

namespace opblame::ingest {
namespace {

constexpr const Format* kFormats[] = {
    &kAscend, &kInductor, &kXla, &kTensorRt, &kRunFile,
};

}  // namespace

absl::StatusOr<Selection> SelectFiles(std::span<const parser::File> files, std::string_view place) {
  std::optional<Selection> selection;
  std::string expected;
  for (const Format* format : kFormats) {
    expected += fmt::format("{}{}", expected.empty() ? "" : "; or ", format->description);
    std::vector<parser::File> own = format->select(files);
    if (own.empty()) continue;
    if (selection) {
      return absl::InvalidArgumentError(fmt::format(
          "{} mixes {} files, such as {}, with {} files, such as {}; name one kind alone", place,
          selection->format->name, selection->files.front().name(), format->name,
          own.front().name()));
    }
    selection = {format, std::move(own)};
  }
  if (selection) return *std::move(selection);
  return absl::InvalidArgumentError(
      fmt::format("there is no profile in {}: expected {}", place, expected));
}

absl::StatusOr<Run> ReadRun(std::span<const parser::File> files) {
  ASSIGN_OR_RETURN(const Selection selection, SelectFiles(files, "the uploaded files"));
  ASSIGN_OR_RETURN(Run run, selection.format->read(selection.files));
  if (run.format.empty()) run.format = selection.format->name;
  return run;
}

}  // namespace opblame::ingest

// What importers share in making a run.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include "parser/io/durations.h"
#include "parser/io/file.h"
#include "service/run/run.h"

namespace opblame::ingest {

class Builder {
 public:
  // Bytes that are not UTF-8 are spelled out, since the API cannot carry them.
  trace::NodeId AddNode(trace::Node node);
  void AddStep(trace::NodeId from, trace::NodeId to, std::string_view pass,
               trace::Evidence evidence = trace::Evidence::kRecorded);

  // The one node for that place. `code` may be empty.
  trace::NodeId LineAt(std::string_view file, int32_t line, std::string_view code);

  // Adds the rank if it is new.
  Rank& RankNumbered(int32_t number);

  // Times for the same kernel and rank add up.
  void AddTime(trace::NodeId kernel, int32_t rank, const parser::Durations& ns);

  // Time on the rank's compute cores that is joined to no kernel.
  void AddUnjoined(int32_t rank, int64_t ns);

  // For the graph, problems, notes and sizes.
  Run& run() { return run_; }

  // Fails if the times are so large that sums of them could overflow.
  absl::StatusOr<Run> Finish(std::string_view input_name) &&;

 private:
  Run run_;
  std::map<int32_t, Rank> ranks_;
  std::map<std::pair<trace::NodeId, int32_t>, parser::Durations> times_;
  absl::flat_hash_map<std::pair<std::string, int32_t>, trace::NodeId> lines_;
};

// By name, and without a gzipped file that lies beside its unpacked copy.
std::vector<parser::File> FilesThat(bool (*are_wanted)(const parser::File&),
                                    std::span<const parser::File> files);

}  // namespace opblame::ingest

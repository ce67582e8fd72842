// A run's long lists, packed into the rows of `lists` as JSON arrays of arrays. The schema's views
// unpack them too, so their form is part of the schema.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "service/run/run.h"

namespace opblame::store {

inline constexpr std::string_view kStepList = "steps";
inline constexpr std::string_view kStatsList = "kernel_stats";
inline constexpr std::string_view kRecordList = "fusion_records";

// A row of `lists`.
struct ListRow {
  std::string_view name;
  int64_t part = 0;
  int64_t first_id = 0;
  int64_t item_count = 0;
  std::string items;
};

// The run's statistics, its fusion records numbered from `first_record`, and its graph's steps from
// `first_step` on.
std::vector<ListRow> PackLists(const Run& run, trace::StepId first_step, int64_t first_record);

// Adds one row's items to `run`, which has its nodes. False if they do not fit.
bool UnpackList(std::string_view name, int64_t part, std::string_view items, Run& run);

}  // namespace opblame::store

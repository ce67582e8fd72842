// Sizes that a test cannot put on disk.
#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include <gtest/gtest.h>

#include "parser/msprof/raw_records.h"

namespace opblame::parser::msprof {
namespace {

TEST(LargeCaptureTest, ASlicePastFourGibibytesIsStreamedAndCountedInSixtyFourBits) {
  constexpr uint64_t kRecordBytes = 888;  // Of lpmFreqConv, in which all zeros is a valid record.
  constexpr uint64_t kRecordCount = (uint64_t{1} << 32) / kRecordBytes + 2;
  size_t largest_read = 0;
  const std::array files = {File("PROF/device_0/data/lpmFreqConv.data.0.slice_0",
                                 kRecordCount * kRecordBytes + 5,
                                 [&](uint64_t, std::span<char> buffer) {
                                   largest_read = std::max(largest_read, buffer.size());
                                   std::fill_n(buffer.data(), buffer.size(), '\0');
                                   return absl::OkStatus();
                                 })};
  Problems problems;
  uint64_t count = 0;
  EXPECT_TRUE(ForEachRawRecord(FindCaptures(files).at(0), "lpmFreqConv", problems,
                               [&](Place, const DescribeRecord&) { ++count; })
                  .ok());
  EXPECT_EQ(count, kRecordCount);
  EXPECT_LE(largest_read, 1U << 20);
  ASSERT_EQ(problems.list().size(), 1U);
  EXPECT_EQ(problems.list()[0].kind, "cut_record");
  EXPECT_EQ(problems.list()[0].offset, kRecordCount * kRecordBytes);
}

}  // namespace
}  // namespace opblame::parser::msprof

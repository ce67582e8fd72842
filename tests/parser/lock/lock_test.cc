#include "parser/lock/lock.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace opblame::parser::lock {
namespace {

using testing::EndsWith;

// Else a committed file would change although no fusion did.
TEST(Lock, WritesALoneEmptyModelAsNoModel) {
  const std::string text = Write({Section{.ranks = {7}, .models = {{"decoder"}}}});
  EXPECT_THAT(text, EndsWith("\nranks 7\n"));
  EXPECT_EQ(text, Write({Section{.ranks = {7}}}));
}

TEST(Lock, KeepsAnEmptyModelBesideAnother) {
  const std::string text = Write({Section{.models = {{"encoder"}, {"decoder"}}}});
  EXPECT_THAT(text, EndsWith("\nmodel encoder\n\nmodel decoder\n"));
  const absl::StatusOr<Lock> read = Read(File::InMemory("fusion.lock", text));
  ASSERT_TRUE(read.ok()) << read.status();
  EXPECT_EQ((*read)[0].models.size(), 2);
}

}  // namespace
}  // namespace opblame::parser::lock

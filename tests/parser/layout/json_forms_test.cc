#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "parser/layout/doc_json.h"
#include "parser/layout/tree_json.h"
#include "tests/support/status_matchers.h"

namespace opblame::parser {
namespace {

using ::opblame::testing::FailsWith;
using ::opblame::testing::Unwrap;
using ::testing::ElementsAre;
using Faults = std::vector<std::pair<std::string, std::string>>;
using Kind = TreeRecord::Kind;
using Op = DocRecord::Op;

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

TEST(DocJsonTest, ListsChildrenBeforeParentsWhateverTheOrderOfKeys) {
  EXPECT_THAT(
      Unwrap(ReadDocJson("f", R"({"doc": {"op": "nest", "n": -3, "doc":
                  {"flat": "\u00e9", "group": "g", "broken": {"op": "line"}, "op": "if_break"}},
                  "id": "g", "break": true, "op": "group"})")),
      ElementsAre(DocRecord{Op::kLine}, DocRecord{Op::kText, 0, "é"},
                  DocRecord{Op::kIfBreak, 0, "g", {0, 1}}, DocRecord{Op::kNest, -3, "", {2}},
                  DocRecord{Op::kBrokenGroup, 0, "g", {3}}));
}

TEST(DocJsonTest, AWholeNumberMayHaveAPoint) {
  EXPECT_EQ(Unwrap(ReadDocJson("f", R"({"op": "nest", "n": 4.0, "doc": ""})")).back().number, 4);
}

TEST(DocJsonTest, ErrorsGiveThePlaceAndTheCause) {
  const Faults faults = {
      {"", "f:1:1: bad JSON: it ends too soon"},
      {R"(["a" "b"])", "f:1:6: bad JSON: missing a comma"},
      {"[] []", "f:1:4: bad JSON"},
      {std::string("[]\0x", 4), "f:1:3: bad JSON: a NUL byte"},
      {"\"\xff\"", "bad JSON: invalid encoding"},
      {"[[],\n \"é\", 7]", "f:2:7: a document is a string"},
      {"{}", R"(f:1:1: this object needs the key "op")"},
      {R"({"op": "\u001b"})", R"(f:1:8: unknown op "\x1b")"},
      {R"({"op": "line", "n": 1})", R"(f:1:16: unexpected key "n")"},
      {R"({"op": "line", "op": "line"})", R"(f:1:16: the key "op" is repeated)"},
      {R"({"op": "nest", "n": 1.5, "doc": ""})", R"(f:1:21: "n" must be a 32-bit integer)"},
      {R"({"op": "fill", "parts": "a"})", R"(f:1:25: "parts" must be an array)"},
      {R"({"op": "styled", "style": "red", "doc": ""})", R"(f:1:27: unknown style "red")"},
      {R"({"op": "if_break", "group": "g", "broken": "", "flat": ""})", "f:1:29: no group has"},
  };
  for (const auto& [text, message] : faults) {
    EXPECT_THAT(ReadDocJson("f", text, [](std::string_view) { return false; }),
                FailsWith(kInvalid, message));
  }
}

TEST(DocJsonTest, ReadsAMillionLevels) {
  const std::string text = std::string(1'000'000, '[') + std::string(1'000'000, ']');
  EXPECT_EQ(Unwrap(ReadDocJson("f", text)).size(), 1'000'000);
}

TEST(TreeJsonTest, ReadsEveryKindOfValue) {
  EXPECT_THAT(Unwrap(ReadTreeJson("f", R"({"type": "N", "fields": [
                  ["a", {"list": [null, {"bytes": "00fF"}, {"tuple": []}]}],
                  ["b", {"unset": true}], ["c", {"str": "s"}], ["d", {"atom": "1"}]]})")),
              ElementsAre(TreeRecord{Kind::kNone}, TreeRecord{Kind::kBytes, {"\0\xff", 2}},
                          TreeRecord{Kind::kTuple},
                          TreeRecord{Kind::kList, "", {{"", 0}, {"", 1}, {"", 2}}},
                          TreeRecord{Kind::kUnset}, TreeRecord{Kind::kString, "s"},
                          TreeRecord{Kind::kAtom, "1"},
                          TreeRecord{Kind::kNode, "N", {{"a", 3}, {"b", 4}, {"c", 5}, {"d", 6}}}));
}

TEST(TreeJsonTest, ErrorsGiveThePlaceAndTheCause) {
  const Faults faults = {
      {R"({"list": [3]})", "f:1:11: a value of a tree is null, or an object"},
      {R"({"type": "N", "fields": [{"a": null}]})", R"(f:1:26: a field is ["name", value])"},
      {R"({"type": 1})", R"(f:1:10: "type" must be a string)"},
      {R"({"bytes": "abc"})", R"(f:1:11: "bytes" must be pairs)"},
      {R"({"unset": false})", R"(f:1:11: "unset" must be true)"},
      {R"({"str": "", "atom": ""})", R"(f:1:13: unexpected key "atom")"},
  };
  for (const auto& [text, message] : faults) {
    EXPECT_THAT(ReadTreeJson("f", text), FailsWith(kInvalid, message));
  }
}

}  // namespace
}  // namespace opblame::parser

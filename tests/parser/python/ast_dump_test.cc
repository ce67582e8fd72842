#include "parser/python/ast_dump.h"

#include <random>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/status_matchers.h"

namespace opblame::parser {
namespace {

using ::opblame::testing::FailsWith;
using ::opblame::testing::Unwrap;
using Kind = TreeRecord::Kind;

TreeRecord Scalar(const std::string& repr) {
  const std::vector<TreeRecord> records = Unwrap(ReadAstDump("f", "Constant(value=" + repr + ")"));
  EXPECT_EQ(records.size(), 2) << repr;
  return records.front();
}

TEST(AstDumpTest, ReadsNamedAndPositionalFields) {
  EXPECT_THAT(
      Unwrap(ReadAstDump("f", "Call(\r\n  Load(),\n  args=[None, (1,)])\n")),
      ::testing::ElementsAre(TreeRecord{Kind::kNode, "Load"}, TreeRecord{Kind::kNone},
                             TreeRecord{Kind::kAtom, "1"}, TreeRecord{Kind::kTuple, "", {{"", 2}}},
                             TreeRecord{Kind::kList, "", {{"", 1}, {"", 3}}},
                             TreeRecord{Kind::kNode, "Call", {{"", 0}, {"args", 4}}}));
}

TEST(AstDumpTest, DecodesStringsAndBytes) {
  EXPECT_EQ(Scalar(R"('\'"\\\t\xe9\u540d\U0001f680)=é')"),
            (TreeRecord{Kind::kString, "'\"\\\té名🚀)=é"}));
  EXPECT_EQ(Scalar(R"('\ud800')").text, "\xed\xa0\x80");
  EXPECT_EQ(Scalar(R"(b"'\xe9")"), (TreeRecord{Kind::kBytes, "'\xe9"}));
}

TEST(AstDumpTest, KeepsOtherScalarsAsWritten) {
  for (const std::string& repr : std::vector<std::string>{
           "True", "Ellipsis", "-7", "1e+100", "-inf", "infj", "(1+2j)", "(-0-1e-07j)",
           "(nan+nanj)", "frozenset({1, ')'})", "{'a': [1]}", std::string(5000, '9')}) {
    EXPECT_EQ(Scalar(repr), (TreeRecord{Kind::kAtom, repr}));
  }
}

TEST(AstDumpTest, ErrorsGiveThePlaceAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"", "f:1:1: expected a tree"},
      {"\nimport os", "f:2:1: expected a tree such as `Module(body=[...])`; `python3 -m ast"},
      {"A(x=[B()", "f:1:9: expected ',' or ']', but found the end of the input"},
      {"A(x='é',\n  y=)", "f:2:5: expected a value, but found ')'"},
      {"A(x='é' \x1b)", "f:1:9: expected ',' or ')', but found the byte 0x1b"},
      {"A(x='a\n')", "f:1:5: this string has no closing quote"},
      {R"(A('\x4'))", R"(f:1:4: \x needs 2 hexadecimal digits)"},
      {R"(A('\U00110000'))", "f:1:4: this code point is beyond Unicode"},
      {R"(A(b'\u0041'))", "f:1:5: unknown escape sequence"},
      {"A({1])", "f:1:5: expected '}', but found ']'"},
      {"A() B()", "f:1:5: expected nothing after the tree"},
  };
  for (const auto& [text, message] : faults) {
    EXPECT_THAT(ReadAstDump("f", text), FailsWith(absl::StatusCode::kInvalidArgument, message));
  }
}

TEST(AstDumpTest, ReadsAMillionLevels) {
  std::string text;
  for (int level = 0; level < 1'000'000; ++level) text += "N(x=";
  text.append("1").append(1'000'000, ')');
  EXPECT_EQ(Unwrap(ReadAstDump("f", text)).size(), 1'000'001);
}

TEST(AstDumpTest, DamagedDumpsFailOrGiveWellFormedRecords) {
  const std::string dump =
      R"(M(a=[N('\x41\u0042', b"c"), (1+2j), (3,)], s=frozenset({'}'}), n=None))";
  std::mt19937 random(3);
  for (int round = 0; round < 20'000; ++round) {
    std::string text = dump.substr(0, round % 2 == 0 ? dump.size() : 1 + random() % dump.size());
    for (int edit = 0; edit < 2; ++edit)
      text[random() % text.size()] = dump[random() % dump.size()];
    const auto records = ReadAstDump("f", text);
    if (!records.ok()) continue;
    for (size_t index = 0; index < records->size(); ++index) {
      for (const auto& child : (*records)[index].children) ASSERT_LT(child.index, index) << text;
    }
  }
}

}  // namespace
}  // namespace opblame::parser

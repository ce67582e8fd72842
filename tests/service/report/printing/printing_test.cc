#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "printer/render.h"
#include "printer/render_tree.h"
#include "service/report/printing/doc.h"
#include "service/report/printing/tree.h"
#include "tests/support/status_matchers.h"

namespace opblame::service {
namespace {

using parser::DocRecord;
using parser::TreeRecord;
using testing::FailsWith;
using testing::Unwrap;
using Kind = TreeRecord::Kind;
using Op = DocRecord::Op;

auto IsInvalid(const char* message) {
  return FailsWith(absl::StatusCode::kInvalidArgument, message);
}

TEST(PrintingTest, LaysOutJson) {
  const printer::Doc doc = Unwrap(BuildDoc(Unwrap(ReadDocRecords("f", R"(
      [{"op": "group", "id": "g", "doc": {"op": "prefix", "text": "> ", "doc":
           ["a\u001b", {"op": "line"}, {"op": "styled", "style": "name", "doc": "b"}]}},
       {"op": "if_break", "group": "g", "broken": ",", "flat": ""}])"))));
  EXPECT_EQ(printer::Render(doc), "a\\x1b b");
  EXPECT_EQ(printer::Render(doc, {.width = 4, .format = printer::Format::kAnsi}),
            "a\\x1b\n> \x1b[36mb\x1b[0m,");
}

TEST(PrintingTest, TellsJsonFromADump) {
  for (const char* text : {R"( {"type": "N", "fields": [["x", {"str": "a"}]]})", "N(x='a')"}) {
    EXPECT_EQ(printer::RenderTree(Unwrap(BuildTree(Unwrap(ReadTreeRecords("f", text))))),
              "N(x=\"a\")\n");
  }
  EXPECT_THAT(ReadTreeRecords("f", R"([{"str": "a"}])"), IsInvalid("f:1:1: a value of a tree"));
}

TEST(PrintingTest, RefusesMalformedDocRecords) {
  const auto build = [](const DocRecord& record) { return BuildDoc(std::vector{{}, record}); };
  EXPECT_THAT(build({Op::kGroup, 0, "", {1}}),
              IsInvalid("node 1: its child 1 does not come before"));
  EXPECT_THAT(build({Op::kLine, 0, "", {0}}), IsInvalid("no children"));
  EXPECT_THAT(build({Op::kIfBreak, 0, "", {0}}), IsInvalid("two children"));
  EXPECT_THAT(build({Op::kIfBreak, 0, "g", {0, 0}}), IsInvalid("no group has the id \"g\""));
  EXPECT_THAT(build({Op::kStyled, 0, "red"}), IsInvalid("unknown style"));
  EXPECT_THAT(build({Op{200}}), IsInvalid("op is unknown"));
}

TEST(PrintingTest, RefusesMalformedTreeRecords) {
  const auto build = [](const TreeRecord& record) { return BuildTree(std::vector{{}, record}); };
  EXPECT_THAT(build({Kind::kNode, "N", {{"x", 7}}}), IsInvalid("node 1: its child 7"));
  EXPECT_THAT(build({Kind::kAtom, "1", {{"", 0}}}), IsInvalid("no children"));
  EXPECT_THAT(build({Kind::kList, "", {{"x", 0}}}), IsInvalid("no names"));
  EXPECT_THAT(build({Kind{200}}), IsInvalid("kind is unknown"));
}

}  // namespace
}  // namespace opblame::service

// Output against what prettier and AutoGraph's pretty_printer were recorded as giving.

#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <rapidjson/document.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include "parser/io/text.h"
#include "printer/render.h"
#include "printer/render_tree.h"
#include "printer/text.h"
#include "service/report/printing/doc.h"
#include "service/report/printing/tree.h"
#include "tests/support/files.h"
#include "tests/support/status_matchers.h"

namespace opblame {
namespace {

using printer::Format;
using rapidjson::Value;
using testing::Unwrap;

std::string Text(const Value& value) { return {value.GetString(), value.GetStringLength()}; }

std::string ToJson(const Value& value) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer writer(buffer);
  value.Accept(writer);
  return buffer.GetString();
}

// Calls `check` on each case of the file that has `key`.
void ForEachCase(const std::string& file, const char* key, void (*check)(const Value&)) {
  const std::string bytes = testing::ReadBytes(testing::SharedFolder() / "printer" / file);
  int count = 0;
  for (std::string_view rest = bytes; !rest.empty();) {
    rapidjson::Document test_case;
    ASSERT_FALSE(test_case.Parse(std::string(parser::TakeLine(rest)).c_str()).HasParseError());
    if (!test_case.HasMember(key)) continue;
    SCOPED_TRACE(Text(test_case["id"]));
    check(test_case);
    ++count;
  }
  EXPECT_GT(count, 0);
}

std::string Autograph(const std::string& input, Format format, bool noanno = false) {
  return printer::RenderTree(
      Unwrap(service::BuildTree(Unwrap(service::ReadTreeRecords("case", input)))),
      {.style = printer::TreeStyle::kAutograph, .format = format, .hide_annotations = noanno});
}

void ExpectBothColourings(const Value& recorded, bool noanno) {
  const std::string tree = ToJson(recorded["tree"]);
  EXPECT_EQ(Autograph(tree, Format::kPlain, noanno), Text(recorded["plain"]));
  EXPECT_EQ(Autograph(tree, Format::kAnsi, noanno), Text(recorded["color"]));
}

class PrinterCasesTest : public ::testing::Test {
  void SetUp() override { SKIP_WITHOUT_SHARED_DATA(); }
};

TEST_F(PrinterCasesTest, LayoutsEqualPrettiers) {
  ForEachCase("doc_cases.jsonl", "layouts", [](const Value& test_case) {
    const printer::Doc doc = Unwrap(
        service::BuildDoc(Unwrap(service::ReadDocRecords("case", ToJson(test_case["doc"])))));
    for (const Value& layout : test_case["layouts"].GetArray()) {
      const int width = layout["width"].GetInt();
      EXPECT_EQ(printer::Render(doc, {.width = width}), Text(layout["output"])) << width;
    }
  });
}

TEST_F(PrinterCasesTest, WidthsEqualPrettiers) {
  ForEachCase("doc_cases.jsonl", "text_widths", [](const Value& test_case) {
    for (const auto& [text, width] : test_case["text_widths"].GetObject()) {
      EXPECT_EQ(printer::DisplayWidth(Text(text)), width.GetInt()) << Text(text);
    }
  });
}

TEST_F(PrinterCasesTest, TreesEqualAutographs) {
  ForEachCase("tree_cases.jsonl", "plain", [](const Value& test_case) {
    const bool noanno = test_case["noanno"].GetBool();
    ExpectBothColourings(test_case, noanno);
    if (test_case.HasMember("ast")) ExpectBothColourings(test_case["ast"], noanno);
  });
}

TEST_F(PrinterCasesTest, DumpsPrintAsTheirTreesDo) {
  ForEachCase("tree_cases.jsonl", "dumps", [](const Value& test_case) {
    for (const Value& dump : test_case["dumps"].GetArray()) {
      EXPECT_EQ(Autograph(Text(dump["text"]), Format::kPlain), Text(dump["plain"]));
    }
  });
}

TEST_F(PrinterCasesTest, TreesOnWhichAutographFailsArePrinted) {
  ForEachCase("tree_cases.jsonl", "error", [](const Value& test_case) {
    const std::string text = Autograph(ToJson(test_case["tree"]), Format::kPlain);
    EXPECT_TRUE(text.starts_with(Text(test_case["tree"]["type"]) + ":\n")) << text;
    EXPECT_TRUE(text.ends_with("| ]\n")) << text;
  });
}

}  // namespace
}  // namespace opblame

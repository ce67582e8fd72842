#include "printer/diagnostic.h"

#include <random>
#include <sstream>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "printer/render.h"
#include "printer/text.h"

namespace opblame::printer {
namespace {

// From the first `from` to the end of the first `to` after it.
Span Find(const Source& source, std::string_view from, std::string_view to = "") {
  const size_t begin = source.text().find(from);
  return {source, begin, source.text().find(to, begin + from.size()) + to.size()};
}

// With a newline in front, so that the pictures below start at the margin.
std::string Draw(const Diagnostic& diagnostic, int width = 100) {
  return "\n" + Render(ToDoc(diagnostic, width));
}

std::string Draw(std::vector<Label> labels, int width = 100) {
  return Draw(Diagnostic{.message = "bad", .labels = std::move(labels)}, width);
}

TEST(DiagnosticTest, DrawsLabelsNotesAndHelp) {
  const Source model("model.py", "    y = x @ w\n", 41);
  EXPECT_EQ(Draw({.code = "E12",
                  .message = "operands disagree",
                  .labels = {{Find(model, "w"), "float32[512, 10]", Role::kSecondary},
                             {Find(model, "x"), "float32[32, 768]"}},
                  .notes = {"called from train.py:88\nand from eval.py:7"},
                  .help = {"give `w` 768 rows"}}),
            R"(
error[E12]: operands disagree
  --> model.py:41:9
   |
41 |     y = x @ w
   |         ^   - float32[512, 10]
   |         |
   |         float32[32, 768]
   |
   = note: called from train.py:88
           and from eval.py:7
   = help: give `w` 768 rows)");
}

TEST(DiagnosticTest, NeedsNoLabels) {
  EXPECT_EQ(Draw({.severity = Severity::kWarning, .message = "a\nb", .help = {"retry"}}),
            "\nwarning: a\\nb\n  = help: retry");
}

TEST(DiagnosticTest, QuotesSeveralSourcesAndSkipsDistantLines) {
  const Source rules("rules", "a\nb\nc\nd\ne\nf\n");
  const Source shapes("shapes", "w: 3\r\n", 10);
  EXPECT_EQ(Draw({{Find(shapes, "3"), "declared", Role::kSecondary},
                  {Find(rules, "c"), "here"},
                  {Find(rules, "a"), "", Role::kSecondary},
                  {Find(rules, "f"), "again", Role::kSecondary}}),
            R"(
error: bad
  --> rules:3:1
   |
 1 | a
   | -
 2 | b
 3 | c
   | ^ here
...
 6 | f
   | - again
   |
  ::: shapes:10:4
   |
10 | w: 3
   |    - declared)");
}

TEST(DiagnosticTest, OverlappingLabelsHangBelow) {
  const Source source("f", "call(inner, 2)");
  EXPECT_EQ(Draw({{Find(source, "call", ")"), "outer", Role::kSecondary},
                  {Find(source, "inner"), "inner"}}),
            R"(
error: bad
 --> f:1:6
  |
1 | call(inner, 2)
  | -----^^^^^----
  | |    |
  | |    inner
  | outer)");
}

TEST(DiagnosticTest, UnderlinesPastTabsWideCharactersAndEscapes) {
  const Source source("f", "\t名\x1b = 变量;");
  EXPECT_EQ(Draw({{Find(source, "变量"), "here"}}), R"(
error: bad
 --> f:1:7
  |
1 |     名\x1b = 变量;
  |              ^^^^ here)");
}

TEST(DiagnosticTest, SpansRunDownTheMargin) {
  const Source source("f", "x = f(\n  g(1,\n    2),\n)\n");
  EXPECT_EQ(Draw({{Find(source, "f(", "\n)"), "outer"},
                  {Find(source, "g(", ")"), "inner", Role::kSecondary}}),
            R"(
error: bad
 --> f:1:5
  |
1 |    x = f(
  |  ______^
2 | |/   g(1,
3 | ||     2),
  | ||______- inner
4 | |  )
  | |__^ outer)");
}

TEST(DiagnosticTest, ALongSpanLosesItsMiddle) {
  const Source source("f", "a\nb\nc\nd\ne\nf\ng\nh\n");
  EXPECT_EQ(Draw({{{source, 0, source.text().size()}, "all"}}), R"(
error: bad
 --> f:1:1
  |
1 | / a
2 | | b
3 | | c
4 | | d
... |
7 | | g
8 | | h
  | |_^ all)");
}

TEST(DiagnosticTest, AVeryLongLineKeepsWhatIsNearItsLabels) {
  const std::string filler(1'000'000, 'x');
  const Source source("f", filler + " one " + filler + " two " + filler);
  EXPECT_EQ(Draw({{Find(source, "one"), "1"}, {Find(source, "two"), "2"}}, 49), R"(
error: bad
 --> f:1:1000002
  |
1 | ...xxxxxxxxx one xxxx...xxxx two xxxxxxxxx...
  |              ^^^             ^^^ 2
  |              |
  |              1)");
}

TEST(DiagnosticTest, PointsAtTheEndOfTheText) {
  const Source source("f", "a ->\n");
  EXPECT_EQ(Draw({{{source, 99, 7}, "expected a name"}}), R"(
error: bad
 --> f:1:5
  |
1 | a ->
  |     ^ expected a name)");
}

TEST(DiagnosticTest, PrimaryLabelsTakeTheColourOfTheSeverity) {
  const Diagnostic warning = {.severity = Severity::kWarning,
                              .labels = {{{Source("f", "ab"), 0, 2}, "<here>"}}};
  EXPECT_THAT(Render(ToDoc(warning), {.format = Format::kHtml}),
              ::testing::EndsWith(R"(<span class="op-warning">^^ &lt;here&gt;</span>)"));
}

TEST(DiagnosticTest, AnySpansOverAnyBytesShowEveryMessageSafely) {
  const std::vector<std::string> fragments = {"a",  "word ",       "\t",   "\n",   "\r\n",
                                              "宽", "👩‍💻", "\xff", "\x1b", "\x80"};
  std::mt19937 random(7);
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (size_t count = random() % 60; count > 0; --count) text += fragments[random() % 10];
    const Source source("f", text);
    std::vector<Label> labels;
    for (size_t count = 1 + random() % 5; count > 0; --count) {
      labels.push_back({{source, random() % (text.size() + 3), random() % (text.size() + 3)},
                        "label" + std::to_string(count),
                        random() % 2 == 0 ? Role::kPrimary : Role::kSecondary});
    }
    const std::string picture = Draw(labels, static_cast<int>(random() % 60));
    for (const Label& label : labels) ASSERT_THAT(picture, ::testing::HasSubstr(label.message));
    std::istringstream lines(picture);
    for (std::string line; std::getline(lines, line);) ASSERT_EQ(line, Escape(line));
  }
}

}  // namespace
}  // namespace opblame::printer

#include "printer/doc.h"

#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "printer/literals.h"
#include "printer/render.h"
#include "tests/support/status_matchers.h"

namespace opblame::printer {
namespace {

using ::opblame::testing::FailsWith;
using ::opblame::testing::Unwrap;

constexpr int kMillion = 1'000'000;

std::string At(int width, const Doc& doc) { return Render(doc, {.width = width}); }

TEST(DocTest, AGroupIsFlatExactlyWhenItAndWhatFollowsFit) {
  const Doc doc = {Group({"f(", Indent({SoftLine(), "x,", Line(), "y"}), SoftLine(), ")"}), ";"};
  EXPECT_EQ(At(8, doc), "f(x, y);");
  EXPECT_EQ(At(7, doc), "f(\n  x,\n  y\n);");
}

TEST(DocTest, AppendsAsTvmDoes) {
  Doc doc;
  doc << "x" << '=' << 12 << ' ' << 0.1F << ' ' << 1e100 << ' ' << true << "\n"
      << Join({BoolLiteral(false), StringLiteral("a\"\n")}) << Join({}) << NewLine(3) << "end";
  EXPECT_EQ(Render(Nest(1, doc)), "x=12 0.1 1e+100 1\n False, \"a\\\"\\n\"\n    end");
  EXPECT_EQ(Render({NewLine(2), NewLine()}, {.trim_lines = false}), "\n  \n");
}

TEST(DocTest, IsAValue) {
  const std::string text(300, 'a');
  Doc doc = text;
  const Doc copy = doc;
  doc << doc << doc;
  EXPECT_EQ(Render(doc), std::string(1200, 'a'));
  EXPECT_EQ(Render(copy), text);
  EXPECT_TRUE(Doc({"", Concat({"", ""}), Indent("")}).empty());
}

TEST(DocTest, SpellsDataTypes) {
  using enum DataType::Code;
  const std::vector<std::pair<DataType, std::string>> types = {
      {{kFloat, 32}, "float32"},
      {{kInt, 8, 4}, "int8x4"},
      {{kInt, 1}, "int1"},
      {{kUInt, 1}, "bool"},
      {{kUInt, 1, 4}, "uint1x4"},
      {{kHandle, 64}, "handle"},
      {{kInt, 0}, ""},
      {{kBFloat, 16}, "bfloat16"},
      {{kFloat8E5M2, 8, 2}, "float8_e5m2x2"},
      {{kFloat, 32, 4, true}, "float32xvscalex4"},
      {{kCustom, 16, 1, false, "posit"}, "custom[posit]16"},
      {{DataType::Code{77}, 8}, "unknown[77]8"}};
  for (const auto& [type, name] : types) EXPECT_EQ(Render(TypeLiteral(type)), name);
}

TEST(DocTest, TextStaysTextUnlessItIsVerbatim) {
  EXPECT_EQ(Render(Doc() << std::string("\n") << "\x1b[2J"), "\\n\\x1b[2J");
  EXPECT_EQ(Render({Verbatim("\x1b\x05\x01 \t"), HardLine()}), "\x1b\x05\x01\n");
  EXPECT_EQ(Render(Verbatim("<'&\">"), {.format = Format::kHtml}), "&lt;&#39;&amp;&quot;&gt;");
}

TEST(DocTest, EveryByteAtEveryPlaceOfShortTextIsKeptOrEscaped) {
  for (size_t size = 1; size <= 18; ++size) {
    for (size_t place = 0; place < size; ++place) {
      for (int byte = 0; byte < 256; ++byte) {
        std::string text = std::string("0123456789abcdefgh").substr(0, size);
        text[place] = static_cast<char>(byte);
        ASSERT_EQ(Render(text) == text, byte >= ' ' && byte <= '~') << size << " " << byte;
      }
    }
  }
}

TEST(DocTest, AlignAndNegativeNestKeepPrefixes) {
  EXPECT_EQ(Render(Prefix("# ", {"# f(", Align({"a", HardLine(), "b"}), Nest(-9, NewLine()), "c"})),
            "# f(a\n#   b\n# c");
}

TEST(DocTest, AParagraphWrapsWordsAndChinese) {
  EXPECT_EQ(At(7, Paragraph(" one\ttwo\n three ")), "one two\nthree");
  EXPECT_EQ(At(6, Paragraph("形状变了。再试")), "形状变\n了。再\n试");
  EXPECT_EQ(At(4, Paragraph("形状。")), "形\n状。");
}

TEST(RenderTest, StylesNestAndEndWithEachLine) {
  const Doc doc = Styled(Style::kError, {"a ", Styled(Style::kName, "<b> "), HardLine(), "c"});
  EXPECT_EQ(Render(doc, {.format = Format::kAnsi}),
            "\x1b[1;31ma\x1b[0m \x1b[36m<b>\x1b[0m\n\x1b[1;31mc\x1b[0m");
  EXPECT_EQ(Render(doc, {.format = Format::kHtml}),
            "<span class=\"op-error\">a</span> <span class=\"op-name\">&lt;b&gt;</span>\n"
            "<span class=\"op-error\">c</span>");
  EXPECT_THAT(StyleSheet(), ::testing::HasSubstr(".op-error {"));
}

TEST(RenderTest, ReportsWhereAnnotatedPartsLanded) {
  std::string text;
  const Doc doc = Indent({"宽 ", Annotated(700, {"a", HardLine(), Annotated(8, "bc")})});
  EXPECT_THAT(Unwrap(RenderTo(AppendTo(text), doc)),
              ::testing::ElementsAre(Placement{700, {0, 3}, {1, 4}}, Placement{8, {1, 2}, {1, 4}}));
}

TEST(RenderTest, TrimsAcrossChunks) {
  Doc doc;
  std::string expected;
  for (int line = 0; line < 40; ++line) {
    doc << "x" << Spaces(5000 * line) << " " << HardLine();
    expected += "x\n";
  }
  EXPECT_EQ(Render(doc), expected);
}

TEST(RenderTest, StopsAtTheSinksError) {
  int calls = 0;
  const Sink full = [&calls](std::string_view) {
    ++calls;
    return absl::DataLossError("disk full");
  };
  EXPECT_THAT(RenderTo(full, Join(std::vector<Doc>(kMillion, "x"))),
              FailsWith(absl::StatusCode::kDataLoss, "disk full"));
  EXPECT_EQ(calls, 1);
}

TEST(RenderTest, SmallDocumentsThatExplodeMeetALimit) {
  const auto doubled = [](Doc doc) {
    for (int level = 0; level < 80; ++level) doc << doc;
    return doc;
  };
  const auto render = [](const Doc& doc) {
    std::string text;
    return RenderTo(AppendTo(text), doc, {}, {.max_bytes = 100'000, .max_steps = 10 * kMillion});
  };
  constexpr auto kExhausted = absl::StatusCode::kResourceExhausted;
  EXPECT_THAT(render(doubled("x")), FailsWith(kExhausted, "100000 bytes"));
  EXPECT_THAT(render(doubled(" ")), FailsWith(kExhausted, "100000 bytes"));
  EXPECT_THAT(render(Nest(2'000'000'000, HardLine())), FailsWith(kExhausted, "100000 bytes"));
  EXPECT_THAT(render(Group(doubled(SoftLine()))), FailsWith(kExhausted, "10000000 steps"));
  EXPECT_THAT(render(Group(doubled(IfBreak("", "", NewGroupId())))),
              FailsWith(kExhausted, "10000000 steps"));
  EXPECT_THAT(render(doubled(Annotated(1, ""))), FailsWith(kExhausted, "10000000 steps"));
}

// The limit on steps stands in for a clock: a quadratic layout would pass it by far.
size_t LinearLayoutSize(const Doc& doc, int parts, int width) {
  std::string text;
  Unwrap(RenderTo(AppendTo(text), doc, {.width = width}, {.max_steps = uint64_t{400} * parts}));
  return text.size();
}

TEST(RenderTest, AMillionLevelsTakeLinearTimeAndNoStack) {
  Doc right = "x";
  Doc left = "x";
  for (int level = 0; level < kMillion; ++level) {
    right = Group({"(", SoftLine(), std::move(right), ")"});
    left = Group({std::move(left), Line(), "+"});
  }
  EXPECT_EQ(LinearLayoutSize(right, kMillion, 80), 3 * kMillion + 1);
  EXPECT_EQ(LinearLayoutSize(left, kMillion, 80), 2 * kMillion + 1);
}

TEST(RenderTest, GroupsWithoutWidthTakeLinearTime) {
  constexpr int kCount = 100'000;
  const GroupId id = NewGroupId();
  Doc siblings;
  Doc nested = IfBreak("", "", id);
  Doc named = "x";
  for (int index = 0; index < kCount; ++index) {
    siblings << Group(IfBreak("", ""));
    nested = Group(std::move(nested));
    const GroupId own = NewGroupId();
    named = Group({std::move(named), IfBreak("", "", own), Line(), "+"}, own);
  }
  EXPECT_EQ(LinearLayoutSize(siblings, kCount, 80), 0);
  EXPECT_EQ(LinearLayoutSize({nested, "long"}, kCount, 2), 4);
  EXPECT_EQ(LinearLayoutSize(named, kCount, 80), 2 * kCount + 1);
}

TEST(RenderTest, ThreadsShareADocument) {
  const std::string text(1000, 'x');
  const Doc shared = Group({text, Line(), "é"});
  std::vector<Doc> results(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (Doc& result : results) {
      threads.emplace_back([&] {
        for (int round = 0; round < 2000; ++round)
          result = Render({shared, shared, "!"}).substr(0, 99);
      });
    }
  }
  for (const Doc& result : results) EXPECT_EQ(Render(result), text.substr(0, 99));
}

}  // namespace
}  // namespace opblame::printer

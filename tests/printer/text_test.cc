#include "printer/text.h"

#include <gtest/gtest.h>

namespace opblame::printer {
namespace {

TEST(TextTest, WidthIsInTerminalColumns) {
  EXPECT_EQ(DisplayWidth("op算子"), 6);
  EXPECT_EQ(DisplayWidth("cafe\u0301"), 4);
  EXPECT_EQ(DisplayWidth("©⚠"), 2);
  EXPECT_EQ(DisplayWidth("\xff\x1b"), 1);
  for (const char* emoji : {"🚀", "❤\uFE0F", "#\uFE0F\u20E3", "☝🏿", "🧑🏽\u200D🔬", "🇫🇷"}) {
    EXPECT_EQ(DisplayWidth(emoji), 2) << emoji;
    EXPECT_EQ(DisplayWidth(std::string("ab") + emoji + emoji), 6) << emoji;
  }
}

TEST(TextTest, EscapesWhatCouldSteerATerminal) {
  EXPECT_EQ(Escape("a\t\x7f\u009b\u2028\xe2\x80\xae é\\"), R"(a\t\x7f\u009b\u2028\u202e é\)");
  EXPECT_EQ(Escape("\xe4\xb8 \xc0\xaf \xed\xa0\x80"), R"(\xe4\xb8 \xc0\xaf \xed\xa0\x80)");
  EXPECT_EQ(Quote("\\\"'"), R"("\\\"'")");
}

TEST(TextTest, QuotesBytesAsPythonDoes) {
  EXPECT_EQ(QuoteBytes({"a\0\n\\", 4}), R"(b'a\x00\n\\')");
  EXPECT_EQ(QuoteBytes("'"), R"(b"'")");
  EXPECT_EQ(QuoteBytes("'\""), R"(b'\'"')");
}

TEST(TextTest, ShorteningNeverCutsAGraphemeOrOverhangs) {
  EXPECT_EQ(ShortenMiddle("encoder.layer.11.output", 11), "encod…utput");
  EXPECT_EQ(ShortenMiddle("🇫🇷🇩🇪🇮🇹🇯🇵", 6), "🇫🇷…🇯🇵");
  for (int width = 0; width < 12; ++width) {
    EXPECT_LE(DisplayWidth(ShortenMiddle("a算e\u0301子🚀bc名", width)), width);
  }
}

}  // namespace
}  // namespace opblame::printer

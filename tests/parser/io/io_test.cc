#include <gtest/gtest.h>

#include "parser/io/file.h"
#include "parser/io/problems.h"
#include "parser/io/text.h"
#include "tests/support/files.h"
#include "tests/support/status_matchers.h"

namespace opblame::parser {
namespace {

using namespace std::string_literals;
using testing::FailsWith;
using testing::Unwrap;

TEST(FileTest, ReadStopsAtTheEnd) {
  const File file = File::InMemory("f", "abcdef");
  std::string buffer(4, '.');
  EXPECT_EQ(Unwrap(file.Read(4, buffer)), 2);
  EXPECT_EQ(buffer, "ef..");
  EXPECT_EQ(Unwrap(file.Read(9, buffer)), 0);
  EXPECT_THAT(file.ReadAll(5), FailsWith(absl::StatusCode::kResourceExhausted, "f has 6 bytes"));
}

TEST(FileTest, ListsAFolderInOrderAndSurvivesLinks) {
  const auto folder = testing::MakeScratchFolder();
  testing::WriteBytes(folder / "b/two", "22");
  testing::WriteBytes(folder / "a", "1");
  std::filesystem::create_directory_symlink(folder, folder / "b/loop");
  std::filesystem::create_symlink("nowhere", folder / "dangling");
  const std::vector<File> files = Unwrap(ListFiles(folder));
  ASSERT_EQ(files.size(), 2);
  EXPECT_EQ(files[0].name(), folder / "a");
  EXPECT_EQ(Unwrap(files[1].ReadAll()), "22");
}

TEST(FileTest, ErrorsNameTheFileAndTheCause) {
  EXPECT_THAT(ListFiles("no/such"),
              FailsWith(absl::StatusCode::kNotFound, "cannot read no/such: No such file"));
  const auto path = testing::MakeScratchFolder() / "shrinks";
  testing::WriteBytes(path, "long");
  const File file = Unwrap(File::Open(path));
  testing::WriteBytes(path, "");
  EXPECT_THAT(file.ReadAll(), FailsWith(absl::StatusCode::kDataLoss, "shrinks: it became shorter"));
}

TEST(TextTest, ByteOrderMarksChangeNothing) {
  for (const std::string& bytes :
       {"aé"s, "\xEF\xBB\xBF\x61é"s, "\xFF\xFE\x61\0\xE9\0"s, "\xFE\xFF\0\x61\0\xE9"s}) {
    EXPECT_EQ(Unwrap(ReadText(File::InMemory("f", bytes))), "aé");
  }
  EXPECT_THAT(ReadText(File::InMemory("f", "\xFF\xFE\x61\0\x62"s)),
              FailsWith(absl::StatusCode::kInvalidArgument, "f: byte 4"));
}

// As bgzip writes them. Some header must lie across the end of any buffer.
TEST(TextTest, UndoesThousandsOfGzipMembersWithLongHeaders) {
  // A stored block of "abc", with a name and an extra field of 200 bytes each.
  const std::string member = "\x1F\x8B\x08\x0C\0\0\0\0\0\x03\xC8\0"s + std::string(400, 'n') +
                             "\0\x01\x03\0\xFC\xFF"
                             "abc"
                             "\xC2\x41\x24\x35\x03\0\0\0"s;
  std::string gzipped;
  std::string text;
  for (int i = 0; i < 5000; ++i) {
    gzipped += member;
    text += "abc";
  }
  EXPECT_EQ(Unwrap(ReadText(File::InMemory("f", gzipped + std::string(512, '\0')))), text);
  gzipped[gzipped.size() - 9] = 'x';
  EXPECT_THAT(ReadText(File::InMemory("f", gzipped)),
              FailsWith(absl::StatusCode::kDataLoss, "the gzip data is damaged"));
}

TEST(TextTest, UndoesGzipAndNamesItsDamage) {
  // Python's gzip.compress(b"ab" * 50).
  const std::string gzipped =
      "\x1F\x8B\x08\x00\x00\x00\x00\x00\x02\x03\x4B\x4C\x4A\xA4\x39"
      "\x04\x00\x2C\x2F\xF4\x5D\x64\x00\x00\x00"s;
  std::string twice;
  for (int i = 0; i < 100; ++i) twice += "ab";
  EXPECT_EQ(Unwrap(ReadText(File::InMemory("f", gzipped + gzipped))), twice);
  EXPECT_THAT(ReadText(File::InMemory("f", gzipped.substr(0, 14))),
              FailsWith(absl::StatusCode::kDataLoss, "f: the gzip data is cut off at byte 14"));
  EXPECT_THAT(ReadText(File::InMemory("f", gzipped), 99),
              FailsWith(absl::StatusCode::kResourceExhausted, "limit of 99 bytes"));
}

TEST(TextTest, ConvertsGb18030AndNamesTheByteAtFault) {
  EXPECT_EQ(Unwrap(ToUtf8("a\xBE\xED\xBB\xFD", "GB18030")), "a卷积");
  EXPECT_EQ(Unwrap(ToUtf8("", "GB18030")), "");
  EXPECT_THAT(ToUtf8("a\xBE\xED\xFF", "GB18030"),
              FailsWith(absl::StatusCode::kInvalidArgument, "byte 3 is not GB18030"));
}

TEST(TextTest, SpellsOutInvalidUtf8) {
  EXPECT_EQ(ToValidUtf8("卷积\xFF\xE5\x8D"), "卷积\\xff\\xe5\\x8d");
  EXPECT_EQ(ToValidUtf8("\xED\xA0\x80"), "\\xed\\xa0\\x80");  // A surrogate.
}

TEST(TextTest, LinesEndInLfOrCrlfOrNothing) {
  std::string_view text = "a\r\n\nb";
  EXPECT_EQ(TakeLine(text), "a");
  EXPECT_EQ(TakeLine(text), "");
  EXPECT_EQ(TakeLine(text), "b");
  EXPECT_TRUE(text.empty());
}

TEST(TextTest, LoneCarriageReturnsEndLines) {
  std::string text = "a\r\rb\r\nc\r\r\nd\r";
  NormalizeNewlines(text);
  EXPECT_EQ(text, "a\n\nb\r\nc\r\r\nd\n");
}

TEST(TextTest, NumbersMustBeWholeAndInRange) {
  EXPECT_EQ(ParseNumber<uint64_t>(Trim(" 18446744073709551615\t")), UINT64_MAX);
  EXPECT_EQ(ParseNumber<int>("12x"), std::nullopt);
  EXPECT_EQ(ParseNumber<uint8_t>("256"), std::nullopt);
  EXPECT_EQ(ParseNumber<int>(Trim("  ")), std::nullopt);
}

TEST(ProblemsTest, CountsByKindAndKeepsTheFirstPlace) {
  Problems first;
  Problems second;
  first.Add("cut", {"a", 8}, "one");
  first.Add("none", {"a"}, "never", 0);
  second.Add("cut", {"b", 1}, "two", 4);
  first.Merge(second);
  EXPECT_EQ(first.list(), (std::vector<Problem>{{"cut", 5, "one", "a", 8}}));
}

}  // namespace
}  // namespace opblame::parser

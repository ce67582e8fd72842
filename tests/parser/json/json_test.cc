#include <fmt/core.h>
#include <gtest/gtest.h>

#include "parser/json/list_reader.h"
#include "parser/json/trace_event.h"
#include "tests/support/status_matchers.h"

namespace opblame::parser::json {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;

TEST(CursorTest, PassesOverWhatIsNotRead) {
  Cursor json(R"({"a": {"b": ["}\"", {"id": 1}]}, "n": nan, "id": 7, "list": ["x", 1, "y",],})");
  std::optional<int64_t> id;
  std::vector<std::string> list;
  json.ForEachMember([&](std::string_view key) {
    if (key == "id") id = json.Integer();
    if (key == "list" || key == "a") list = json.Strings();
  });
  EXPECT_TRUE(json.ok());
  EXPECT_EQ(id, 7);
  EXPECT_THAT(list, ElementsAre("x", "y"));
}

TEST(CursorTest, TellsAnEarlyEndFromBadSyntax) {
  const std::string_view whole = R"({"long name of a key": [1, "é\\"], "b": 2.5})";
  for (size_t size = 0; size < whole.size(); ++size) {
    Cursor json(whole.substr(0, size));
    json.ForEachMember([](std::string_view) {});
    EXPECT_TRUE(json.ran_out()) << size;
  }
  Cursor json(R"({"a" 1})");
  json.ForEachMember([](std::string_view) {});
  EXPECT_FALSE(json.ok() || json.ran_out());
}

TEST(CursorTest, DepthCostsNoStack) {
  const std::string text = std::string(1'000'000, '[') + std::string(1'000'000, ']');
  Cursor json(text);
  json.Skip();
  EXPECT_TRUE(json.ok());
}

TEST(CursorTest, DecodesEscapes) {
  EXPECT_EQ(Cursor("null,").String(), "");
  EXPECT_EQ(Cursor::Unescape(R"(a\n\"\\\u00e9\u4e2d\ud83d\ude00)"), "a\n\"\\é中😀");
  EXPECT_EQ(Cursor::Unescape(R"(\ud83dx C:\Users\u12)"), R"(�x C:\Users\u12)");
}

// Each member as "key=value", and then whether it was "whole", "damaged", "cut" or "bad".
std::vector<std::string> LooseMembers(std::string_view text) {
  std::vector<std::string> members;
  Cursor json(text);
  json.ForEachLooseMember([&](std::string_view key) {
    if (key != "unread") members.push_back(fmt::format("{}={}", key, json.Loose()));
  });
  if (!json.ok()) return {json.ran_out() ? "cut" : "bad"};
  members.emplace_back(json.met_damage() ? "damaged" : "whole");
  return members;
}

TEST(LooseTest, GivesValuesAsWritten) {
  EXPECT_THAT(LooseMembers(R"({"s": "a\"b", "n": -1.5 , "dims": [[2, 3], []], "o": {"x": "}"},})"),
              ElementsAre(R"(s=a\"b)", "n=-1.5", "dims=[[2, 3], []]", R"(o={"x": "}"})", "whole"));
}

TEST(LooseTest, KeepsTheMembersAfterACarelessValue) {
  EXPECT_THAT(LooseMembers(R"({"a": , "b": 1, "c": })"), ElementsAre("a=", "b=1", "c=", "damaged"));
  EXPECT_THAT(LooseMembers(R"({"a": long int , "b": 1})"),
              ElementsAre("a=long int", "b=1", "damaged"));
  EXPECT_THAT(LooseMembers(R"({"a": "say "hi", twice", "b": 1})"),
              ElementsAre(R"(a=say "hi", twice)", "b=1", "damaged"));
  EXPECT_THAT(LooseMembers(R"({"a": "/"x/", /"y/" z", "b": 1})"),
              ElementsAre(R"(a=/"x/", /"y/" z)", "b=1", "damaged"));
  EXPECT_THAT(LooseMembers(R"({"unread": "a"b", "b": 1})"), ElementsAre("b=1", "damaged"));
}

TEST(LooseTest, DoesNotLookForALostQuoteBeyondItsLine) {
  EXPECT_THAT(LooseMembers("{\"a\": \"x\"y,\n \"b\": \"z\"}"), ElementsAre("bad"));
}

// A stream's reader tries again with more text only then.
TEST(LooseTest, AnyCutIsAnEarlyEnd) {
  const std::string_view whole = R"({"a": "say "hi" now", "b": , "c": long int, "d": [1]})";
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_THAT(LooseMembers(whole.substr(0, size)), ElementsAre("cut")) << size;
}

TEST(ScaledTest, KeepsDigitsThatADoubleWouldLose) {
  EXPECT_EQ(Scaled("1790857026000000.001", 3), 1'790'857'026'000'000'001);
  EXPECT_EQ(Scaled("12", 3), 12'000);
  EXPECT_EQ(Scaled("0.0164488", 6), 16'449);
  EXPECT_EQ(Scaled("1.5e-3", 6), 1500);
  EXPECT_EQ(Scaled("-2", 3), -2000);
  for (const char* bad : {"", ".", "null", "nan", "inf", "1.2.3", "1e30", "9999999999999999999"}) {
    EXPECT_EQ(Scaled(bad, 3), std::nullopt) << bad;
  }
}

class ReadListTest : public ::testing::Test {
 protected:
  std::vector<int64_t> Ids(std::string text) {
    std::vector<int64_t> ids;
    const auto on_element = [&](Cursor& json, Place) {
      int64_t id = -1;
      json.ForEachMember([&](std::string_view key) {
        if (key == "id") id = json.Integer().value_or(-1);
      });
      if (json.ok()) ids.push_back(id);
    };
    EXPECT_THAT(ReadList(File::InMemory("f", std::move(text)), {"list", on_element}, problems),
                testing::IsOk());
    return ids;
  }

  Problems problems;
};

TEST_F(ReadListTest, ReadsElementsAcrossTheEndsOfItsBuffer) {
  std::string text = fmt::format(R"({{"before": "{}", "list": [)", std::string(200'000, 'x'));
  std::vector<int64_t> expected;
  for (int id = 0; id < 20'000; ++id) {
    text += fmt::format(R"({{"id": {}, "pad": "{}"}},)", id, std::string(id % 37, '{'));
    expected.push_back(id);
  }
  EXPECT_EQ(Ids(text + R"(], "after": 1})"), expected);
  EXPECT_THAT(problems.list(), IsEmpty());
}

TEST_F(ReadListTest, ReadsABareArrayInAnyEncoding) {
  EXPECT_THAT(Ids("\xEF\xBB\xBF[{\"id\": 1}]\r\n"), ElementsAre(1));
  std::string utf16 = "\xFF\xFE";
  for (const char character : std::string_view(R"([{"id": 2}])")) (utf16 += character) += '\0';
  EXPECT_THAT(Ids(utf16), ElementsAre(2));
  EXPECT_THAT(problems.list(), IsEmpty());
}

TEST_F(ReadListTest, GoesOnAfterADamagedElement) {
  EXPECT_THAT(Ids(R"([{"id": 1}, {"id": 2, "s": "a"b", "in": {"x": 9}}, {"id": 3}])"),
              ElementsAre(1, 3));
  ASSERT_THAT(problems.list(), ElementsAre(Field(&Problem::kind, "bad_json")));
  EXPECT_EQ(problems.list()[0].offset, 12);
}

TEST_F(ReadListTest, DoesNotScanToTheEndForEachOfManyUnclosedElements) {
  std::string text = "[";
  for (int i = 0; i < 100'000; ++i) text += R"({"id": [)";
  size_t scanned_bytes = 0;
  std::string last;
  const auto on_element = [&](Cursor& json, Place) {
    json.ForEachMember([&](std::string_view) { last = json.Raw(); });
    scanned_bytes += json.position();
  };
  EXPECT_THAT(ReadList(File::InMemory("f", text + R"({"id": 7})"), {"", on_element}, problems),
              testing::IsOk());
  EXPECT_EQ(last, "7");
  EXPECT_LT(scanned_bytes, 1'000'000'000);  // Each to the end would be 40 times as many.
}

TEST_F(ReadListTest, KeepsWhatPrecedesACut) {
  EXPECT_THAT(Ids(R"({"list": [{"id": 1}, {"id": 2, "in": {"x": 3)"), ElementsAre(1));
  EXPECT_THAT(problems.list(), ElementsAre(Field(&Problem::kind, "cut_off")));
}

// Each element's text, and then each problem.
std::vector<std::string> Transcript(const std::string& text, size_t lane_count,
                                    size_t* count_in_lanes = nullptr) {
  struct Lane : ListReader::Lane {
    Lane(std::vector<std::string>& all, size_t* count) : all(all), count(count) {}
    void Read(Cursor& json, Place place, Problems&) override {
      std::string line = std::to_string(*place.offset);
      json.ForEachLooseMember([&](std::string_view) { line += json.Loose(); });
      if (json.ok()) held.push_back(line);
    }
    void Flush() override {
      if (count != nullptr) *count += held.size();
      for (std::string& line : std::exchange(held, {})) all.push_back(std::move(line));
    }
    std::vector<std::string>& all;
    size_t* count;
    std::vector<std::string> held;
  };
  std::vector<std::string> all;
  Problems problems;
  Lane alone(all, nullptr);
  const ListReader reader = {
      .key = "list",
      .on_element =
          [&](Cursor& json, Place place) {
            alone.Read(json, place, problems);
            alone.Flush();
          },
      .on_member = [&](std::string_view key, Cursor&) { all.emplace_back(key); },
      .lane_count = lane_count,
      .new_lane = [&] { return std::make_unique<Lane>(all, count_in_lanes); }};
  EXPECT_THAT(ReadList(File::InMemory("f", text), reader, problems), testing::IsOk());
  for (const Problem& problem : problems.list())
    all.push_back(fmt::format("{} {} at {}", problem.count, problem.kind, *problem.offset));
  return all;
}

// Of about a kilobyte each.
std::string Elements(int count, std::string_view last_member = R"("ts": 1)") {
  std::string text;
  for (int id = 0; id < count; ++id)
    text +=
        fmt::format(R"({{"id": {}, "pad": "{:>{}}", {}}},)", id, "", 990 + id % 37, last_member);
  return text;
}

TEST(LanesTest, ReadMostOfALongListInOrder) {
  const std::string text =
      R"({"list": [)" + Elements(8000) + R"(], "after": [{"a": 1}, {"a": 2}]})";
  size_t count_in_lanes = 0;
  const std::vector<std::string> lines = Transcript(text, 3, &count_in_lanes);
  ASSERT_EQ(lines.size(), 8001);
  EXPECT_EQ(lines.back(), "after");
  EXPECT_GT(count_in_lanes, 5000);
  EXPECT_TRUE(lines == Transcript(text, 1));
}

TEST(LanesTest, GiveWhatOneThreadDoesWhateverIsInTheWay) {
  const std::string start = R"({"list": [)" + Elements(3000);
  const std::string end = Elements(2500) + "]}";
  const std::pair<std::string_view, std::string> cases[] = {
      {"inner objects", start + Elements(2000, R"("in": [{"a": 1}, {"a": 2}])") + end},
      {"braces in a string", start + Elements(2000, R"("s": "}, {", "t": 1)") + end},
      {"a stray quote", start + R"({"id": "a"b", "ts": 2},)" + end},
      {"a lost brace", start + R"({"id": 1, )" + end},
      {"a number", start + "7, " + end},
      {"a huge element", start + R"({"id": ")" + std::string(3 << 20, 'x') + "\"}," + end},
      {"a cut", start + Elements(1500) + R"({"id": 1, "pa)"}};
  for (const auto& [name, text] : cases)
    EXPECT_TRUE(Transcript(text, 3) == Transcript(text, 1)) << name;
}

// The fields of the first event in `text`, and the bytes that it takes.
class EventFields {
 public:
  std::string Of(const std::string& event) {
    const std::string text = event + ",\n" + std::string(100, ' ');
    Cursor json(text);
    reader_.Read(json);
    if (!json.ok()) return "bad";
    return fmt::format("{}|{}|{}|{}|{}|{} {}{}", event_.phase, event_.category, event_.name,
                       event_.start, dims_, rank_, json.position(), json.met_damage() ? "!" : "");
  }

 private:
  TraceEvent event_;
  std::string_view dims_, rank_;
  TraceEventReader reader_{event_, {{"dims", &dims_}, {"rank", &rank_}}};
};

TEST(TraceEventReaderTest, KeepsNothingOfAnEarlierEvent) {
  const std::string full = R"({"ph": "X", "cat": "op", "name": "mm", "args": {"rank": 3}})";
  EventFields fields;
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(fields.Of(full), "X|op|mm|||3 59");
    EXPECT_EQ(fields.Of(R"({"ph": "s", "ts": 1.5})"), "s|||1.5|| 22");
    EXPECT_EQ(fields.Of(R"({"ph": "X", "cat": "op", "name": "a\"b", "args": {}})"),
              R"(X|op|a\"b||| 52)");
  }
}

// A new reader has no template, and so parses.
TEST(TraceEventReaderTest, ReadsEveryChangeOfAKnownEventAsIfItWereNew) {
  const std::string known =
      R"({"ph": "X", "cat": "op", "name": "a name that is longer than one block of bytes", )"
      R"("ts": 1234567890123.456, "other": null, "args": {"dims": [[8, 1024], [], ["]", {"a": 1}], )"
      R"([4096, 1024, 7]], "rank": 12}})";
  EventFields taught;
  for (size_t place = 0; place < known.size(); ++place) {
    for (const char byte : std::string_view("\"\\[]{},: \n7e+E\xff")) {
      for (const size_t replaced : {0, 1}) {
        const std::string changed = std::string(known).replace(place, replaced, 1, byte);
        taught.Of(known);
        ASSERT_EQ(taught.Of(changed), EventFields().Of(changed)) << changed;
      }
    }
  }
}

TEST(ScaledTest, IsExactForEveryCountOfDigits) {
  int64_t value = 0;
  for (int count = 1; count <= 15; ++count) {
    value = value * 10 + count % 10;
    EXPECT_EQ(Scaled(std::to_string(value), 0), value);
    EXPECT_EQ(Scaled(std::to_string(value) + ".25", 3), value * 1000 + 250);
    EXPECT_EQ(Scaled(std::to_string(value) + ":2345678", 3), std::nullopt);
  }
}

}  // namespace
}  // namespace opblame::parser::json

// Picking values out of JSON text, and passing over the rest without decoding it.
//
// Profilers print their JSON by hand: it has raw control characters, bytes that are not UTF-8,
// `nan` and stray commas, any of which makes a validating parser drop the whole file. Their times
// also have more digits than a double holds. So this checks only structure, and leaves numbers as
// text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "parser/json/numbers.h"

namespace opblame::parser::json {

// Each call consumes one value. A value of another type than was asked for is passed over, and
// reads as empty. After an error every call does nothing, so check once, at the end.
//
//   Cursor json(R"({"name": "mm", "args": {"id": 7}})");
//   json.ForEachMember([&](std::string_view key) {
//     if (key == "name") name = json.String();  // Values that are not read are passed over.
//   });
//   if (!json.ok()) ...
class Cursor {
 public:
  // `text` must outlive the cursor and the views that it returns.
  explicit Cursor(std::string_view text)
      : begin_(text.data()), next_(begin_), end_(begin_ + text.size()) {}

  bool ok() const { return state_ == State::kOk; }
  // The error is that the text ended too early. A number at its very end counts as such.
  bool ran_out() const { return state_ == State::kRanOut; }
  // The bytes consumed, or after an error its place.
  size_t position() const { return next_ - begin_; }

  // For a caller that reads a whole value by other means.
  std::string_view rest() const { return {next_, end_}; }
  void Consume(size_t count) { next_ += count; }

  // The next character other than white space, which is not consumed. 0 after an error.
  char Peek() {
    const char* next = next_;
    while (next != end_ && static_cast<unsigned char>(*next) <= ' ') ++next;
    next_ = next;
    if (next != end_) return *next;
    Fail(State::kRanOut);
    return 0;
  }

  // Consumes `punctuation` if it comes next.
  bool Take(char punctuation) {
    if (Peek() != punctuation) return false;
    ++next_;
    return true;
  }

  // A string without its quotes and with its escapes as written, or the text of a number or word.
  std::string_view Raw();

  std::string String();  // Empty for null.
  std::optional<int64_t> Integer();
  std::vector<std::string> Strings();
  void Skip();

  // Consumes a member's key and the colon after it. The key is raw.
  std::string_view Key() {
    if (Peek() != '"') Fail(State::kBad);
    const std::string_view key = ok() ? Quoted() : std::string_view();
    if (!Take(':')) Fail(State::kBad);
    return key;
  }

  // Calls `visit(key)` with the cursor at each member's value.
  template <typename Visit>
  void ForEachMember(Visit visit) {
    ForEach('{', '}', [&] {
      const std::string_view key = Key();
      VisitOrSkip([&] { visit(key); });
    });
  }

  // The same for an object that may have been printed carelessly. Read its plain values by Loose().
  template <typename Visit>
  void ForEachLooseMember(Visit visit) {
    ForEach('{', '}', [&] {
      const std::string_view key = Key();
      if (Peek() == 0) return;
      const char* value = next_;
      visit(key);
      if (next_ == value) Loose();
    });
  }

  // A member's value as Raw() gives it, or the whole text of an array or object. The value may be
  // missing, a word may have spaces, and a string may have quotes that are not escaped.
  std::string_view Loose();
  // Whether Loose() has met such a value.
  bool met_damage() const { return met_damage_; }

  // Calls `visit()` with the cursor at each element.
  template <typename Visit>
  void ForEachElement(Visit visit) {
    ForEach('[', ']', [&] { VisitOrSkip(visit); });
  }

  // Decodes a raw string to UTF-8. An escape that JSON does not have is kept as written.
  static std::string Unescape(std::string_view raw);

 private:
  enum class State : uint8_t { kOk, kBad, kRanOut };

  template <typename ReadItem>
  void ForEach(char open, char close, ReadItem read_item) {
    if (!Take(open)) return Skip();
    while (ok() && !Take(close)) {
      read_item();
      if (!Take(',') && Peek() != close) Fail(State::kBad);
    }
  }

  template <typename Visit>
  void VisitOrSkip(Visit visit) {
    if (Peek() == 0) return;
    const char* value = next_;
    visit();
    if (next_ == value) Skip();
  }

  void Fail(State state) {
    if (ok()) state_ = state;
    end_ = next_;
  }

  std::string_view Quoted();
  std::string_view Bare();
  void SkipNested();
  bool IsAtMemberEnd();
  bool SkipToMemberEnd(bool is_string);

  const char* begin_;
  const char* next_;
  const char* end_;
  State state_ = State::kOk;
  bool met_damage_ = false;
};

}  // namespace opblame::parser::json

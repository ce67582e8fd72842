#include "parser/json/cursor.h"

#include <utf8proc.h>

#include <array>
#include <bit>
#include <charconv>
#include <cstring>

namespace opblame::parser::json {
namespace {

using ByteSet = std::array<bool, 256>;

constexpr ByteSet SetOf(std::string_view characters) {
  ByteSet set{};
  for (const unsigned char character : characters) set[character] = true;
  return set;
}

constexpr ByteSet kEndsBareValue = SetOf(" \t\r\n,:[]{}\"");
constexpr ByteSet kChangesDepth = SetOf("[]{}\"");

const char* FindIn(const ByteSet& set, const char* next, const char* end) {
  while (next != end && !set[static_cast<unsigned char>(*next)]) ++next;
  return next;
}

// Most of a trace is strings, so this looks at eight bytes at a time.
const char* FindQuoteOrBackslash(const char* next, const char* end) {
  constexpr uint64_t kOnes = 0x0101'0101'0101'0101;
  for (; std::endian::native == std::endian::little && end - next >= 8; next += 8) {
    uint64_t word;
    std::memcpy(&word, next, sizeof word);
    const uint64_t quotes = word ^ (kOnes * '"');
    const uint64_t backslashes = word ^ (kOnes * '\\');
    // The lowest bit that is set lies in the first byte that became zero.
    const uint64_t found = ((quotes - kOnes) | (backslashes - kOnes)) & ~word & (kOnes << 7);
    if (found != 0) return next + std::countr_zero(found) / 8;
  }
  while (next != end && *next != '"' && *next != '\\') ++next;
  return next;
}

// Removes a leading \uXXXX from `text`, and returns its value.
std::optional<char32_t> TakeCodeUnit(std::string_view& text) {
  if (text.size() < 6 || !text.starts_with("\\u")) return std::nullopt;
  uint16_t unit = 0;
  if (std::from_chars(text.data() + 2, text.data() + 6, unit, 16).ptr != text.data() + 6) {
    return std::nullopt;
  }
  text.remove_prefix(6);
  return unit;
}

std::optional<char32_t> TakeCodePoint(std::string_view& text) {
  const std::optional<char32_t> high = TakeCodeUnit(text);
  if (!high || *high < 0xD800 || *high > 0xDFFF) return high;
  std::string_view rest = text;
  const char32_t low = TakeCodeUnit(rest).value_or(0);
  if (*high > 0xDBFF || low < 0xDC00 || low > 0xDFFF) return U'\uFFFD';
  text = rest;
  return 0x10000 + ((*high - 0xD800) << 10) + (low - 0xDC00);
}

void AppendUtf8(char32_t code, std::string& text) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  text.append(bytes.begin(),
              bytes.begin() + utf8proc_encode_char(static_cast<int32_t>(code), bytes.data()));
}

}  // namespace

std::string_view Cursor::Raw() {
  const char first = Peek();
  if (first == '"') return Quoted();
  if (first != '{' && first != '[') return Bare();
  SkipNested();
  return {};
}

std::string Cursor::String() {
  const bool is_word = Peek() != '"';
  const std::string_view raw = Raw();
  return is_word && raw == "null" ? "" : Unescape(raw);
}

std::optional<int64_t> Cursor::Integer() { return Scaled(Raw(), 0); }

std::vector<std::string> Cursor::Strings() {
  std::vector<std::string> strings;
  ForEachElement([&] {
    if (Peek() != '"') return;
    std::string string = String();
    if (ok()) strings.push_back(std::move(string));
  });
  return strings;
}

void Cursor::Skip() { Raw(); }

std::string_view Cursor::Loose() {
  const char first = Peek();
  const char* start = next_;
  if (first == ',' || first == '}') {
    met_damage_ = true;
    return {};
  }
  const std::string_view raw = Raw();
  if (first == '{' || first == '[') return {start, next_};
  if (IsAtMemberEnd() || !ok()) return raw;
  met_damage_ = true;
  const bool is_string = first == '"';
  if (!SkipToMemberEnd(is_string)) return {};
  return is_string ? std::string_view(start + 1, next_ - 1) : std::string_view(start, next_);
}

// Whether the object ends here, or another member follows. It consumes nothing.
bool Cursor::IsAtMemberEnd() {
  Cursor rest = *this;
  const bool is_end =
      rest.Take(',') ? rest.Peek() == '"' || rest.Peek() == '}' : rest.Peek() == '}';
  if (rest.ran_out()) Fail(State::kRanOut);
  return is_end;
}

bool Cursor::SkipToMemberEnd(bool is_string) {
  // Past this, it is likelier that a quote was lost than that one is too many.
  constexpr ptrdiff_t kMaxBytes = 1 << 20;
  for (const char* start = next_; ok() && next_ - start < kMaxBytes;) {
    if (next_ == end_) Fail(State::kRanOut);
    if (!ok() || *next_ == '\n') break;
    ++next_;
    // Kineto turns the backslash of an escaped quote into a slash.
    const bool may_end =
        is_string ? next_[-1] == '"' && next_[-2] != '/' && next_[-2] != '\\' : next_[-1] > ' ';
    if (may_end && IsAtMemberEnd()) return true;
  }
  Fail(State::kBad);
  return false;
}

std::string_view Cursor::Quoted() {
  const char* first = next_ + 1;
  const char* last = FindQuoteOrBackslash(first, end_);
  while (end_ - last >= 2 && *last == '\\') last = FindQuoteOrBackslash(last + 2, end_);
  if (last == end_ || *last != '"') {
    Fail(State::kRanOut);
    return {};
  }
  next_ = last + 1;
  return {first, last};
}

std::string_view Cursor::Bare() {
  const char* first = next_;
  next_ = FindIn(kEndsBareValue, first, end_);
  if (next_ != end_ && next_ != first) return {first, next_};
  Fail(next_ == end_ ? State::kRanOut : State::kBad);
  return {};
}

void Cursor::SkipNested() {
  size_t depth = 0;
  do {
    next_ = FindIn(kChangesDepth, next_, end_);
    if (next_ == end_) return Fail(State::kRanOut);
    if (*next_ == '"') {
      Quoted();
    } else {
      depth += *next_ == '{' || *next_ == '[' ? 1 : -1;
      ++next_;
    }
  } while (depth != 0);
}

std::string Cursor::Unescape(std::string_view raw) {
  constexpr std::string_view kLetters = "\"\\/bfnrt";
  constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
  std::string text;
  text.reserve(raw.size());
  for (size_t plain = raw.find('\\'); plain != raw.npos; plain = raw.find('\\')) {
    text += raw.substr(0, plain);
    raw.remove_prefix(plain);
    if (const std::optional<char32_t> code = TakeCodePoint(raw)) {
      AppendUtf8(*code, text);
      continue;
    }
    const size_t letter = raw.size() > 1 ? kLetters.find(raw[1]) : kLetters.npos;
    text += letter == kLetters.npos ? '\\' : kMeanings[letter];
    raw.remove_prefix(letter == kLetters.npos ? 1 : 2);
  }
  return text += raw;
}

}  // namespace opblame::parser::json

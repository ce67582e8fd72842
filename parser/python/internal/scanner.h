// The tokens of Python's reprs.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <absl/status/status.h>

namespace opblame::parser::internal {

// Each Take method skips white space first, and takes nothing if its token is not next. The first
// error is kept, and after it the text seems to have ended.
class Scanner {
 public:
  // Both must outlive this.
  Scanner(std::string_view file_name, std::string_view text) : file_name_(file_name), text_(text) {}

  const absl::Status& status() const { return status_; }
  void Fail(size_t offset, std::string_view cause);

  // Fails with "expected WHAT, but found ...".
  void FailExpecting(std::string_view what);

  // The offset of the next token.
  size_t SkipSpace();
  bool AtEnd() { return SkipSpace() == text_.size(); }
  bool At(std::string_view prefix) { return text_.substr(SkipSpace()).starts_with(prefix); }
  bool Take(char punctuation);

  // An identifier, which may have dots in it.
  std::string_view TakeName();

  // "name=", of which it returns the name.
  std::string_view TakeKeyword();

  // 12, -1.5e+100, -inf, 2j or (1+2j).
  std::string_view TakeNumber();

  // From the next character, which must be a quote, to its partner. Returns the decoded value.
  std::string TakeString(bool is_bytes);

  // From the next character, which must be a bracket, to its partner, as written.
  std::string_view TakeBracketed();

 private:
  std::string_view TakeUpTo(size_t end);
  void TakeEscape(bool is_bytes, std::string& value);

  std::string_view file_name_;
  std::string_view text_;
  size_t offset_ = 0;
  absl::Status status_;
};

}  // namespace opblame::parser::internal

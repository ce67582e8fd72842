#include "service/server/tokens.h"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <openssl/sha.h>

#include "parser/io/text.h"
#include "service/status_macros.h"

namespace opblame::server {
namespace {

constexpr uint64_t kMaxFileBytes = 16 << 20;

std::string DigestOf(std::string_view token) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

constexpr std::string_view kBlanks = " \t";

// What parts the words of `line`: blanks, or the mark that a spreadsheet put after the first.
std::string_view SeparatorsOf(std::string_view line) {
  const size_t next = line.find_first_not_of(kBlanks, line.find_first_of(" \t,;"));
  const bool is_marked = next < line.size() && (line[next] == ',' || line[next] == ';');
  return is_marked ? line.substr(next, 1) : kBlanks;
}

std::string_view TakeWord(std::string_view& line, std::string_view separators) {
  const std::string_view word = line.substr(0, line.find_first_of(separators));
  line = parser::Trim(line.substr(std::min(word.size() + 1, line.size())));
  return parser::Trim(word);
}

std::optional<Access> AccessNamed(std::string_view word) {
  const std::string name = absl::AsciiStrToLower(std::string(word));
  if (name == "read" || name == "read-only") return Access::kRead;
  if (name == "write" || name == "read-write") return Access::kWrite;
  return std::nullopt;
}

// Returns the first error, but takes every valid line.
absl::Status ReadCallers(const std::string& path, std::map<std::string, Caller>& callers) {
  ASSIGN_OR_RETURN(const parser::File file, parser::File::Open(path));
  ASSIGN_OR_RETURN(std::string whole, parser::ReadText(file, kMaxFileBytes));
  parser::NormalizeNewlines(whole);
  absl::Status status;
  std::string_view text = whole;
  for (int number = 1; !text.empty(); ++number) {
    std::string_view line = parser::Trim(parser::TakeLine(text));
    if (line.empty() || line.starts_with('#')) continue;
    const auto fail = [&](std::string_view cause) {
      status.Update(
          absl::InvalidArgumentError(fmt::format("{}:{}: {}", file.name(), number, cause)));
    };
    const std::string_view separators = SeparatorsOf(line);
    const std::optional<Access> access = AccessNamed(TakeWord(line, separators));
    const std::string_view token = TakeWord(line, separators);
    const std::string label = line.empty() ? fmt::format("line {}", number) : std::string(line);
    if (!access || token.empty()) {
      fail("a line is `read TOKEN` or `write TOKEN`, and then perhaps a label");
    } else if (!IsToken(token) || token.starts_with('"') || token.starts_with('#')) {
      fail("a token is ASCII letters, digits and marks, with no quotes around it");
    } else if (const auto [known, is_new] = callers.insert({DigestOf(token), {*access, label}});
               !is_new) {
      known->second.access = std::min(known->second.access, *access);
      fail("an earlier line has the same token; remove one");
    }
  }
  if (!status.ok() || !callers.empty()) return status;
  return absl::InvalidArgumentError(
      fmt::format("{} has no token; add a line such as `write TOKEN`", file.name()));
}

}  // namespace

absl::StatusOr<bool> Tokens::Load(const std::string& path) {
  std::map<std::string, Caller> callers;
  const absl::Status status = ReadCallers(path, callers);
  const std::lock_guard lock(mutex_);
  if (std::exchange(has_failed_, !status.ok()) || status.ok()) callers_.swap(callers);
  RETURN_IF_ERROR(status);
  return callers_ != callers;
}

std::optional<Caller> Tokens::Find(std::string_view token) const {
  const std::string digest = DigestOf(token);
  const std::lock_guard lock(mutex_);
  const auto found = callers_.find(digest);
  return found == callers_.end() ? std::nullopt : std::optional(found->second);
}

bool IsToken(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isgraph);
}

}  // namespace opblame::server

// Who may call, and what they may do.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace opblame::server {

enum class Access : uint8_t { kRead, kWrite };

struct Caller {
  Access access = Access::kRead;
  std::string label;  // What the log calls them.

  bool operator==(const Caller&) const = default;
};

// Bearer tokens. No message quotes a line of their file. Thread-safe.
class Tokens {
 public:
  // Takes the tokens of a file with lines of `read|write TOKEN [LABEL]`, and says whether they are
  // others than before. One error changes nothing, since the file may be half written. From the
  // second in a row only its valid lines count, so that a mistake keeps no revoked token alive.
  absl::StatusOr<bool> Load(const std::string& path);

  std::optional<Caller> Find(std::string_view token) const;

 private:
  mutable std::mutex mutex_;
  bool has_failed_ = false;
  // By digest, so that how long a search takes tells nothing of a token.
  std::map<std::string, Caller> callers_;
};

// Whether it can be sent in a header.
bool IsToken(std::string_view text);

}  // namespace opblame::server

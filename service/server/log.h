// The server's log: a JSON object a line, on standard error.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <variant>

namespace opblame::server {

enum class Level : uint8_t { kDebug, kInfo, kWarning, kError };
inline constexpr std::array<std::string_view, 4> kLevelNames = {"debug", "info", "warning",
                                                                "error"};

// Empty text is left out, and long text is cut.
struct Field {
  std::string_view name;
  std::variant<std::string_view, int64_t, double> value;
};

// Also sends what gRPC and protobuf have to say here.
void StartLog(Level least);

bool IsLogged(Level level);

// It never waits, so a stalled reader stalls no call. The next line counts those that were dropped.
void Log(Level level, std::string_view event, std::initializer_list<Field> fields = {});

}  // namespace opblame::server

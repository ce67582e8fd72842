#include "service/server/log.h"

#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <mutex>
#include <string>

#include <absl/time/clock.h>
#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include "parser/io/spool.h"
#include "parser/io/text.h"

namespace opblame::server {
namespace {

std::atomic<Level> least_level = Level::kInfo;

std::string Format(Level level, std::string_view event, std::initializer_list<Field> fields,
                   int64_t dropped_count, size_t max_text_bytes) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer json(buffer);
  json.SetMaxDecimalPlaces(3);
  const auto add = [&](const Field& field) {
    const auto* text = std::get_if<std::string_view>(&field.value);
    if (text != nullptr && text->empty()) return;
    json.Key(field.name.data(), field.name.size());
    if (text != nullptr) {
      const std::string valid = parser::ToValidUtf8(text->substr(0, max_text_bytes));
      json.String(valid.data(), valid.size());
    } else if (const auto* count = std::get_if<int64_t>(&field.value)) {
      json.Int64(*count);
    } else {
      json.Double(std::get<double>(field.value));
    }
  };
  json.StartObject();
  add({"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone())});
  add({"level", kLevelNames[static_cast<size_t>(level)]});
  add({"event", event});
  for (const Field& field : fields) add(field);
  if (dropped_count > 0) add({"dropped_lines", dropped_count});
  json.EndObject();
  return std::string(buffer.GetString()) + "\n";
}

}  // namespace

void StartLog(Level least) {
  least_level = least;
  gpr_set_log_function([](gpr_log_func_args* entry) {
    Log(Level::kWarning, "grpc", {{"message", entry->message}});
  });
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel, const char*, int, const std::string& message) {
        Log(Level::kWarning, "protobuf", {{"message", message}});
      });
}

bool IsLogged(Level level) { return level >= least_level; }

void Log(Level level, std::string_view event, std::initializer_list<Field> fields) {
  if (!IsLogged(level)) return;
  static std::mutex mutex;
  static int64_t dropped_count = 0;
  const std::lock_guard lock(mutex);
  // A pipe that polls as ready takes this much whole, and at once.
  std::string line = Format(level, event, fields, dropped_count, 1000);
  if (line.size() > PIPE_BUF) line = Format(level, event, fields, dropped_count, 100);
  pollfd errors = {STDERR_FILENO, POLLOUT, 0};
  const bool is_written = poll(&errors, 1, 0) == 1 && errors.revents == POLLOUT &&
                          parser::WriteFully(STDERR_FILENO, line) == 0;
  dropped_count = is_written ? 0 : dropped_count + 1;
}

}  // namespace opblame::server

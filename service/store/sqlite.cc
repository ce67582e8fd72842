#include "service/store/sqlite.h"

#include <sqlite3.h>

#include <cerrno>
#include <system_error>

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include "service/status_macros.h"

namespace opblame::store::sqlite {
namespace {

using sql::Value;

// Writers take turns, and an import can take a while.
constexpr int kBusyPauseMs = 5;
constexpr int kMaxBusyPauses = 120'000 / kBusyPauseMs;
constexpr size_t kRowsPerInsert = 64;
constexpr int kRowsPerCheck = 64;

const char* RemedyFor(int sqlite_code) {
  switch (sqlite_code) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
      return "; try again later";
    case SQLITE_CANTOPEN:
    case SQLITE_PERM:
    case SQLITE_READONLY:
      return "; give --db a file that you may write, in a folder that you may write";
    case SQLITE_CORRUPT:
      return "; restore it from a backup, or give --db a new file";
    case SQLITE_NOTADB:
      return "; give --db an opblame store, or a new file";
    default:
      return "";
  }
}

absl::StatusCode CodeOf(int sqlite_code) {
  switch (sqlite_code) {
    case SQLITE_BUSY:
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
    case SQLITE_LOCKED:
    case SQLITE_PROTOCOL:
      return absl::StatusCode::kUnavailable;
    case SQLITE_FULL:
    case SQLITE_NOMEM:
    case SQLITE_TOOBIG:
      return absl::StatusCode::kResourceExhausted;
    case SQLITE_NOTADB:
    case SQLITE_PERM:
    case SQLITE_READONLY:
      return absl::StatusCode::kFailedPrecondition;
    default:
      return absl::StatusCode::kInternal;
  }
}

int Bind(sqlite3_stmt* statement, int index, const Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value.content)) {
    return sqlite3_bind_int64(statement, index, *number);
  }
  if (const auto* text = std::get_if<std::string_view>(&value.content)) {
    // A null pointer would bind NULL.
    return sqlite3_bind_text64(statement, index, text->empty() ? "" : text->data(), text->size(),
                               SQLITE_STATIC, SQLITE_UTF8);
  }
  if (const auto* number = std::get_if<double>(&value.content)) {
    return sqlite3_bind_double(statement, index, *number);
  }
  return sqlite3_bind_null(statement, index);
}

class StatementRow final : public sql::Row {
 public:
  explicit StatementRow(sqlite3_stmt* statement) : statement_(statement) {}

 private:
  int64_t IntAt(int column) override { return sqlite3_column_int64(statement_, column); }
  std::string_view TextAt(int column) override {
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
    return {text, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
  }
  bool IsNullAt(int column) const override {
    return sqlite3_column_type(statement_, column) == SQLITE_NULL;
  }

  sqlite3_stmt* statement_;
};

}  // namespace

void Database::Closer::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Database::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

absl::StatusOr<Database> Database::Open(const std::string& path, bool create) {
  // Counting its memory takes a process-wide lock for every allocation.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  // With a folder in front, no name is taken for ":memory:" or a "file:" address.
  const std::string plain_path = path.starts_with('/') ? path : "./" + path;
  sqlite3* connection = nullptr;
  const int code = sqlite3_open_v2(
      plain_path.c_str(), &connection,
      SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0), nullptr);
  Database database;
  database.path_ = path;
  database.connection_.reset(connection);
  RETURN_IF_ERROR(database.StatusOf(code));
  return database;
}

absl::Status Database::Script(const std::string& sql) {
  RETURN_IF_ERROR(StartCall());
  return StatusOf(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

absl::Status Database::Flush() {
  RETURN_IF_ERROR(StartCall());
  return StatusOf(sqlite3_db_cacheflush(connection_.get()) & 0xFF);  // Without the extended code.
}

absl::Status Database::Insert(std::string_view table, size_t column_count,
                              std::span<const Value> values) {
  RETURN_IF_ERROR(StartCall());
  const std::string row = fmt::format("({})", fmt::join(std::vector(column_count, '?'), ","));
  for (const size_t row_count : {kRowsPerInsert, size_t{1}}) {
    const size_t step = row_count * column_count;
    if (values.size() < step) continue;
    // A plain INSERT would keep a journal for undoing the one statement.
    ASSIGN_OR_RETURN(
        sqlite3_stmt * statement,
        Prepare(fmt::format("INSERT OR FAIL INTO {} VALUES {}", table,
                            fmt::join(std::vector<std::string_view>(row_count, row), ","))));
    for (; values.size() >= step; values = values.subspan(step))
      RETURN_IF_ERROR(Run(statement, values.first(step), {}));
  }
  return absl::OkStatus();
}

bool Database::RollBack() {
  sqlite3* const connection = connection_.get();
  lost_transaction_ = absl::OkStatus();
  if (sqlite3_get_autocommit(connection) == 0 &&
      sqlite3_exec(connection, "ROLLBACK", nullptr, nullptr, nullptr) != SQLITE_OK) {
    return false;
  }
  const struct stat log = StatLog();
  if (!log_inode_) log_inode_ = log.st_ino;
  if (log.st_size > 0) {
    // Leaves all in the one file. It waits for nobody: whoever is in the way will do it next.
    sqlite3_busy_handler(connection, nullptr, nullptr);
    sqlite3_wal_checkpoint_v2(connection, "main", SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
  }
  return true;
}

// Writes to a file that has been deleted would be acknowledged, and lost.
bool Database::IsCurrent() {
  int has_moved = 0;
  sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
  return has_moved == 0 && log_inode_ == StatLog().st_ino;
}

struct stat Database::StatLog() const {
  struct stat log = {};
  stat(sqlite3_filename_wal(sqlite3_db_filename(connection_.get(), "main")), &log);
  return log;
}

absl::Status Database::Execute(std::string_view sql, std::span<const Value> parameters,
                               const Visit& visit) {
  RETURN_IF_ERROR(StartCall());
  ASSIGN_OR_RETURN(sqlite3_stmt * statement, Prepare(sql));
  return Run(statement, parameters, visit);
}

absl::StatusOr<sqlite3_stmt*> Database::Prepare(std::string_view sql) {
  if (const auto known = statements_.find(sql); known != statements_.end())
    return known->second.get();
  sqlite3_stmt* statement = nullptr;
  RETURN_IF_ERROR(StatusOf(sqlite3_prepare_v2(connection_.get(), sql.data(),
                                              static_cast<int>(sql.size()), &statement, nullptr)));
  statements_[std::string(sql)].reset(statement);
  return statement;
}

absl::Status Database::Run(sqlite3_stmt* statement, std::span<const Value> parameters,
                           const Visit& visit) {
  // One that is left half done would keep its snapshot open.
  const absl::Cleanup reset = [statement] { sqlite3_reset(statement); };
  int index = 0;
  for (const Value& value : parameters) {
    if (const int code = Bind(statement, ++index, value); code != SQLITE_OK) return StatusOf(code);
  }
  const bool was_in_transaction = sqlite3_get_autocommit(connection_.get()) == 0;
  for (int64_t count = 1;; ++count) {
    if (const int code = sqlite3_step(statement); code != SQLITE_ROW) {
      absl::Status status = StatusOf(code);
      if (was_in_transaction && sqlite3_get_autocommit(connection_.get()) != 0)
        lost_transaction_ = status;
      return status;
    }
    StatementRow row(statement);
    if (visit) visit(row);
    if (count % kRowsPerCheck == 0) RETURN_IF_ERROR(AskToGoOn());
  }
}

absl::Status Database::StartCall() {
  // After a full disk, what is left of the transaction would be committed row by row.
  RETURN_IF_ERROR(lost_transaction_);
  // Set anew each time, since this object can move.
  sqlite3_busy_handler(
      connection_.get(),
      [](void* self, int pause_count) {
        if (pause_count >= kMaxBusyPauses || !static_cast<Database*>(self)->AskToGoOn().ok())
          return 0;
        sqlite3_sleep(kBusyPauseMs);
        return 1;
      },
      this);
  absl::Status status = AskToGoOn();
  errno = 0;
  return status;
}

absl::Status Database::StatusOf(int code) const {
  if (code == SQLITE_OK || code == SQLITE_DONE) return absl::OkStatus();
  const int system_error = errno;  // SQLite does not keep it for a commit that fails.
  absl::StatusCode status_code = CodeOf(code);
  const bool has_message = sqlite3_errcode(connection_.get()) == code;  // A flush leaves none.
  std::string message = fmt::format(
      "{}: {}", path_, has_message ? sqlite3_errmsg(connection_.get()) : sqlite3_errstr(code));
  if (code == SQLITE_BUSY) RETURN_IF_ERROR(AskToGoOn());
  if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && system_error != 0) {
    message += fmt::format(" ({})", std::generic_category().message(system_error));
    if (system_error == ENOSPC || system_error == EDQUOT || system_error == EFBIG)
      status_code = absl::StatusCode::kResourceExhausted;
  }
  message += status_code == absl::StatusCode::kResourceExhausted ? "; make room, and try again"
                                                                 : RemedyFor(code);
  return {status_code, message};
}

}  // namespace opblame::store::sqlite

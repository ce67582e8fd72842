#include "service/store/sqlite.h"

#include <sqlite3.h>

#include <fmt/format.h>

#include "service/status_macros.h"

namespace opblame::store::sqlite {
namespace {

constexpr int kBusyTimeoutMs = 120'000;  // Writers take turns, and an import can take a while.
constexpr size_t kRowsPerInsert = 64;

absl::StatusCode CodeOf(int sqlite_code) {
  switch (sqlite_code) {
    case SQLITE_BUSY:
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
    case SQLITE_LOCKED:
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

}  // namespace

int64_t Row::NextInt() { return sqlite3_column_int64(statement_, column_++); }

bool Row::NextIsNull() const { return sqlite3_column_type(statement_, column_) == SQLITE_NULL; }

std::string_view Row::Text() {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column_));
  return {text, static_cast<size_t>(sqlite3_column_bytes(statement_, column_++))};
}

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
  RETURN_IF_ERROR(database.Check(code));
  sqlite3_busy_timeout(connection, kBusyTimeoutMs);
  return database;
}

absl::Status Database::Script(const std::string& sql) {
  return Check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

absl::Status Database::Query(std::string_view sql, std::initializer_list<Value> parameters,
                             const std::function<void(Row)>& visit) {
  ASSIGN_OR_RETURN(const Statement statement, Prepare(sql));
  return Run(statement.get(), parameters, visit);
}

absl::StatusOr<std::optional<int64_t>> Database::QueryInt(std::string_view sql,
                                                          std::initializer_list<Value> parameters) {
  std::optional<int64_t> number;
  RETURN_IF_ERROR(Query(sql, parameters, [&](Row row) { number = row.Int(); }));
  return number;
}

absl::StatusOr<Database::Statement> Database::Prepare(std::string_view sql) {
  sqlite3_stmt* statement = nullptr;
  RETURN_IF_ERROR(Check(sqlite3_prepare_v2(connection_.get(), sql.data(),
                                           static_cast<int>(sql.size()), &statement, nullptr)));
  return Statement(statement);
}

absl::Status Database::Run(sqlite3_stmt* statement, std::span<const Value> parameters,
                           const std::function<void(Row)>& visit) {
  sqlite3_reset(statement);
  int index = 0;
  for (const Value& value : parameters) {
    if (const int code = Bind(statement, ++index, value); code != SQLITE_OK) return Check(code);
  }
  int code = 0;
  while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
    if (visit) visit(Row(statement));
  }
  return Check(code);
}

absl::Status Database::Check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_DONE) return absl::OkStatus();
  return {CodeOf(code), fmt::format("{}: {}", path_, sqlite3_errmsg(connection_.get()))};
}

void Inserter::Add(std::initializer_list<Value> row) {
  column_count_ = row.size();
  pending_.insert(pending_.end(), row);
  if (pending_.size() < kRowsPerInsert * column_count_) return;
  if (status_.ok()) status_ = Flush();
  pending_.clear();
}

absl::Status Inserter::Finish() {
  statement_.reset();  // The last one has fewer rows.
  if (status_.ok() && !pending_.empty()) status_ = Flush();
  pending_.clear();
  statement_.reset();
  return status_;
}

absl::Status Inserter::Flush() {
  if (statement_ == nullptr) {
    const std::string row = fmt::format("({})", fmt::join(std::vector(column_count_, '?'), ","));
    // A plain INSERT would keep a journal for undoing the one statement.
    ASSIGN_OR_RETURN(statement_,
                     database_.Prepare(fmt::format(
                         "INSERT OR FAIL INTO {} VALUES {}", table_,
                         fmt::join(std::vector(pending_.size() / column_count_, row), ","))));
  }
  return database_.Run(statement_.get(), pending_, {});
}

}  // namespace opblame::store::sqlite

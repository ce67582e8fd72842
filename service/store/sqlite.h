// SQLite's C interface, with ownership and statuses.
#pragma once

#include <sys/stat.h>

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "service/store/sql.h"

struct sqlite3;
struct sqlite3_stmt;

namespace opblame::store::sqlite {

class Database final : public sql::Connection {
 public:
  static absl::StatusOr<Database> Open(const std::string& path, bool create);

  absl::Status Script(const std::string& sql) override;
  absl::Status Insert(std::string_view table, size_t column_count,
                      std::span<const sql::Value> values) override;
  bool RollBack() override;
  bool IsCurrent() override;
  const std::string& name() const override { return path_; }

  // Writes what the open transaction has only in memory to the log.
  absl::Status Flush();

 private:
  struct Closer {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  absl::Status Execute(std::string_view sql, std::span<const sql::Value> parameters,
                       const Visit& visit) override;
  absl::StatusOr<sqlite3_stmt*> Prepare(std::string_view sql);
  absl::Status Run(sqlite3_stmt* statement, std::span<const sql::Value> parameters,
                   const Visit& visit);
  struct stat StatLog() const;
  absl::Status StartCall();
  absl::Status StatusOf(int code) const;

  std::string path_;
  absl::Status lost_transaction_;      // Why SQLite rolled one back by itself.
  std::optional<uint64_t> log_inode_;  // As it was at the first rollback.
  std::unique_ptr<sqlite3, Closer> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Closer>, std::less<>> statements_;
};

}  // namespace opblame::store::sqlite

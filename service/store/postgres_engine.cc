#include <string>
#include <utility>

#include <fmt/core.h>

#include "service/status_macros.h"
#include "service/store/engine.h"
#include "service/store/postgres.h"
#include "service/store/schema.h"

namespace opblame::store {
namespace {

using sql::Connection;

// The first keys of our advisory locks. Writers share the schema's, and a migration has it alone.
constexpr int32_t kSchemaLock = 0x6F706200;
constexpr int32_t kRunLock = 0x6F706201;

// The timeouts free a lock whose holder hangs. A commit must reach the disk, whatever the default.
constexpr const char* kBeginWriting = R"sql(
BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = '2min';
SET LOCAL idle_in_transaction_session_timeout = '2min';
SELECT set_config('synchronous_commit', 'on', true)
  WHERE current_setting('synchronous_commit') = 'off'
)sql";

absl::StatusOr<int64_t> PostgresVersionOf(Connection& connection) {
  ASSIGN_OR_RETURN(const std::optional<int64_t> version,
                   connection.QueryInt("SELECT greatest(version, 0) FROM opblame_schema"));
  RETURN_IF_ERROR(CheckVersion(connection, version.value_or(0), PostgresSchema().version()));
  return version.value_or(0);
}

// 0 if there is no store.
absl::StatusOr<int64_t> VersionIfAny(Connection& connection) {
  // Unlike to_regclass, this sees a table that was made while we waited for a lock.
  ASSIGN_OR_RETURN(const std::optional<int64_t> exists,
                   connection.QueryInt("SELECT 1 FROM pg_tables WHERE tablename = 'opblame_schema' "
                                       "AND schemaname = current_schema()"));
  return exists ? PostgresVersionOf(connection) : 0;
}

absl::Status MigratePostgres(Connection& connection) {
  const Schema schema = PostgresSchema();
  RETURN_IF_ERROR(connection.Script(kBeginWriting));
  RETURN_IF_ERROR(connection.Query("SELECT pg_advisory_xact_lock($1, 0)", {kSchemaLock}));
  // Another replica may have been first.
  ASSIGN_OR_RETURN(const int64_t version, VersionIfAny(connection));
  for (const char* migration : schema.ScriptsAfter(version)) {
    const absl::Status status = connection.Script(migration);
    if (absl::IsFailedPrecondition(status)) {
      return absl::FailedPreconditionError(fmt::format(
          "{}; give opblame a database or schema that it owns", std::string(status.message())));
    }
    RETURN_IF_ERROR(status);
  }
  RETURN_IF_ERROR(connection.Query("UPDATE opblame_schema SET version = $1", {schema.version()}));
  return connection.Script("COMMIT");
}

class PostgresEngine final : public Engine {
 public:
  explicit PostgresEngine(std::string address) : address_(std::move(address)) {}

  absl::StatusOr<std::unique_ptr<Connection>> Connect(bool create, const Check& check) override {
    ASSIGN_OR_RETURN(std::unique_ptr<Connection> connection, postgres::Connect(address_));
    connection->set_check(check);
    ASSIGN_OR_RETURN(const int64_t version, VersionIfAny(*connection));
    if (version == 0 && !create) return nullptr;
    if (version < PostgresSchema().version()) RETURN_IF_ERROR(MigratePostgres(*connection));
    return connection;
  }

  absl::Status BeginReading(Connection& connection) override {
    RETURN_IF_ERROR(connection.Script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"));
    return PostgresVersionOf(connection).status();
  }

  absl::Status BeginWriting(Connection& connection, std::string_view name) override {
    RETURN_IF_ERROR(connection.Script(kBeginWriting));
    RETURN_IF_ERROR(connection.Query(
        "SELECT pg_advisory_xact_lock_shared($1, 0), pg_advisory_xact_lock($2, hashtext($3))",
        {kSchemaLock, kRunLock, name}));
    return PostgresVersionOf(connection).status();
  }

  absl::Status CommitImport(Connection& connection) override { return connection.Script("COMMIT"); }

  void Shrink(Connection& /*connection*/) override {}  // That is autovacuum's job.

 private:
  const std::string address_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> MakePostgresEngine(std::string_view address) {
  RETURN_IF_ERROR(postgres::CheckAddress(std::string(address)));
  return std::make_unique<PostgresEngine>(std::string(address));
}

}  // namespace opblame::store

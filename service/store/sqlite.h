// SQLite's C interface, with ownership and statuses.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <absl/status/statusor.h>

struct sqlite3;
struct sqlite3_stmt;

namespace opblame::store::sqlite {

// A parameter. Text is not copied. Unsigned numbers past 2^63 keep their bits, and look negative.
struct Value {
  // NOLINTBEGIN(google-explicit-constructor): rows are written as lists of plain values.
  Value(std::nullopt_t) {}
  Value(std::integral auto number) : content(static_cast<int64_t>(number)) {}
  Value(double number) : content(number) {}
  Value(std::string_view text) : content(text) {}
  Value(const std::string& text) : content(std::string_view(text)) {}
  Value(const char* text) : content(std::string_view(text)) {}
  template <typename Inner>
  Value(const std::optional<Inner>& optional)
      : Value(optional ? Value(*optional) : Value(std::nullopt)) {}
  // NOLINTEND(google-explicit-constructor)

  std::variant<std::monostate, int64_t, double, std::string_view> content;
};

// A row of a result. Each call takes the next column, so use them within braces, which keep order.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  template <std::integral Number = int64_t>
  Number Int() {
    return static_cast<Number>(NextInt());
  }
  template <std::integral Number>
  std::optional<Number> OptionalInt() {
    const bool is_null = NextIsNull();
    const auto number = Int<Number>();
    return is_null ? std::nullopt : std::optional(number);
  }
  std::string_view Text();  // Lasts until the next row. NULL gives a view with no data().
  std::string String() { return std::string(Text()); }

 private:
  int64_t NextInt();
  bool NextIsNull() const;

  sqlite3_stmt* statement_;
  int column_ = 0;
};

// One connection, for one thread. Closing it rolls back a transaction that was not committed.
class Database {
 public:
  static absl::StatusOr<Database> Open(const std::string& path, bool create);

  // Statements that have no parameters.
  absl::Status Script(const std::string& sql);

  // One statement. `visit` gets each row of its result.
  absl::Status Query(std::string_view sql, std::initializer_list<Value> parameters = {},
                     const std::function<void(Row)>& visit = {});

  // The first column of the last row, if there is a row.
  absl::StatusOr<std::optional<int64_t>> QueryInt(std::string_view sql,
                                                  std::initializer_list<Value> parameters = {});

  const std::string& path() const { return path_; }

 private:
  friend class Inserter;
  struct Closer {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };
  using Statement = std::unique_ptr<sqlite3_stmt, Closer>;

  absl::StatusOr<Statement> Prepare(std::string_view sql);
  absl::Status Run(sqlite3_stmt* statement, std::span<const Value> parameters,
                   const std::function<void(Row)>& visit);
  absl::Status Check(int code) const;

  std::string path_;
  std::unique_ptr<sqlite3, Closer> connection_;
};

// Fills a table, many rows to a statement, which is several times faster than one by one. Text
// must last until Finish().
class Inserter {
 public:
  Inserter(Database& database, std::string_view table) : database_(database), table_(table) {}

  // A value for every column.
  void Add(std::initializer_list<Value> row);

  // The first error of all.
  absl::Status Finish();

 private:
  absl::Status Flush();

  Database& database_;
  const std::string table_;
  size_t column_count_ = 0;
  std::vector<Value> pending_;
  Database::Statement statement_;
  absl::Status status_;
};

}  // namespace opblame::store::sqlite

// What the store needs of an SQL database. Parameters are $1, $2 and so on, first used in order.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <absl/status/statusor.h>

#include "service/store/check.h"

namespace opblame::store::sql {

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
  virtual ~Row() = default;

  template <std::integral Number = int64_t>
  Number Int() {
    return static_cast<Number>(IntAt(column_++));
  }
  template <std::integral Number>
  std::optional<Number> OptionalInt() {
    const bool is_null = NextIsNull();
    const auto number = Int<Number>();
    return is_null ? std::nullopt : std::optional(number);
  }
  std::string_view Text() { return TextAt(column_++); }  // Lasts as long as the row.
  std::string String() { return std::string(Text()); }
  bool NextIsNull() const { return IsNullAt(column_); }

 private:
  virtual int64_t IntAt(int column) = 0;
  virtual std::string_view TextAt(int column) = 0;
  virtual bool IsNullAt(int column) const = 0;

  int column_ = 0;
};

// For one thread at a time. Closing it rolls back a transaction that was not committed.
class Connection {
 public:
  using Visit = std::function<void(Row&)>;

  virtual ~Connection() = default;

  // Statements that have no parameters and no results.
  virtual absl::Status Script(const std::string& sql) = 0;

  // One statement. `visit` gets each row of its result, and must not use the connection.
  absl::Status Query(std::string_view sql, std::initializer_list<Value> parameters = {},
                     const Visit& visit = {}) {
    return Execute(sql, parameters, visit);
  }

  // The first column of the last row, if there is a row.
  absl::StatusOr<std::optional<int64_t>> QueryInt(std::string_view sql,
                                                  std::initializer_list<Value> parameters = {});

  // Adds whole rows, which lie one after another in `values`.
  virtual absl::Status Insert(std::string_view table, size_t column_count,
                              std::span<const Value> values) = 0;

  // Ends a transaction that is open, and frees its log. False if the connection is of no more use.
  virtual bool RollBack() = 0;

  // False if the database that it leads to has gone away.
  virtual bool IsCurrent() = 0;

  // What messages call the database. It holds no secret.
  virtual const std::string& name() const = 0;

  void set_check(Check check) { check_ = std::move(check); }

 protected:
  absl::Status AskToGoOn() const { return Ask(check_); }

 private:
  virtual absl::Status Execute(std::string_view sql, std::span<const Value> parameters,
                               const Visit& visit) = 0;

  Check check_;
};

// Fills a table many rows at a time, which is several times faster than one by one. Text must last
// until Finish().
class Inserter {
 public:
  Inserter(Connection& connection, std::string_view table)
      : connection_(connection), table_(table) {}

  // A value for every column.
  void Add(std::initializer_list<Value> row);

  // The first error of all.
  absl::Status Finish();

 private:
  Connection& connection_;
  const std::string table_;
  size_t column_count_ = 0;
  std::vector<Value> pending_;
  absl::Status status_;
};

}  // namespace opblame::store::sql

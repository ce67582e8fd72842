#include "service/store/sql.h"

#include "service/status_macros.h"

namespace opblame::store::sql {

absl::StatusOr<std::optional<int64_t>> Connection::QueryInt(
    std::string_view sql, std::initializer_list<Value> parameters) {
  std::optional<int64_t> number;
  RETURN_IF_ERROR(Query(sql, parameters, [&](Row& row) { number = row.Int(); }));
  return number;
}

void Inserter::Add(std::initializer_list<Value> row) {
  constexpr size_t kRowsAtOnce = 1024;
  column_count_ = row.size();
  pending_.insert(pending_.end(), row);
  if (pending_.size() >= kRowsAtOnce * column_count_) Finish().IgnoreError();
}

absl::Status Inserter::Finish() {
  if (status_.ok() && !pending_.empty())
    status_ = connection_.Insert(table_, column_count_, pending_);
  pending_.clear();
  return status_;
}

}  // namespace opblame::store::sql

// PostgreSQL's client library, loaded on first use. It brings a score of other libraries with it,
// which would otherwise slow the start of every command.
#pragma once

#include <absl/status/statusor.h>
#include <postgresql/libpq-fe.h>

// clang-format off
#define OPBLAME_LIBPQ_FUNCTIONS(X) \
  X(clear) X(connectdbParams) X(conninfoFree) X(conninfoParse) X(consumeInput) X(db) \
  X(errorMessage) X(finish) X(flush) X(getResult) X(getisnull) X(getlength) X(getvalue) \
  X(host) X(hostaddr) X(isBusy) X(pingParams) X(port) \
  X(putCopyData) X(putCopyEnd) X(resultErrorField) X(resultErrorMessage) \
  X(resultStatus) X(sendQuery) X(sendQueryParams) X(setNoticeProcessor) X(setSingleRowMode) \
  X(setnonblocking) X(socket) X(status) X(transactionStatus)
// clang-format on

namespace opblame::store::postgres {

// Its functions, without the PQ in front.
struct Libpq {
  static absl::StatusOr<const Libpq*> Load();

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is declared.
#define OPBLAME_DECLARE(name) decltype(&PQ##name) name = nullptr;
  OPBLAME_LIBPQ_FUNCTIONS(OPBLAME_DECLARE)
#undef OPBLAME_DECLARE
};

}  // namespace opblame::store::postgres

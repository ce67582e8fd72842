// Passing errors up, for code in which nearly every call can fail.
#pragma once

#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#define RETURN_IF_ERROR(expression)                                   \
  do {                                                                \
    if (absl::Status error = (expression); !error.ok()) return error; \
  } while (false)

//   ASSIGN_OR_RETURN(const Run run, store.Get(name));
#define ASSIGN_OR_RETURN(target, expression) \
  OPBLAME_ASSIGN_OR_RETURN(OPBLAME_JOIN(result_on_line_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): these arguments are declarations.
#define OPBLAME_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                                \
  if (!result.ok()) return result.status();                  \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define OPBLAME_JOIN(left, right) OPBLAME_PASTE(left, right)
#define OPBLAME_PASTE(left, right) left##right

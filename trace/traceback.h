// Shows an error as the chain from the user's own statement through each expansion, in the format
// of Paddle's `AOATraceback`:
//
//   ==== AOA Traceback (related chain) ====
//   | Origin AOA Statement
//   |-> w^T -> x
//       | transpose_macro
//       |-> w -> w_transpose_tmp
//           | Error
//           |-> (ValueError [shape_propagation]) unknown tensor
//   =======================================
//
// A compiler that keeps a graph calls `FormatTraceback` with a chain of it. One that knows its
// expressions only as text uses `Traceback`.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trace/chains.h"
#include "trace/graph.h"

namespace opblame::trace {

// What went wrong. Any part may be empty.
struct Failure {
  std::string stage;
  std::string type;  // Such as "ValueError".
  std::string message;

  bool operator==(const Failure&) const = default;
};

// The traceback of `failure` at the end of `chain`, with no newline after it. Newlines in node
// texts and in the message become spaces. A step with no pass is labelled with the stage.
std::string FormatTraceback(const Graph& graph, const Chain& chain, const Failure& failure);

// Records expansions by text, as Paddle does. Equal texts are therefore one expression, whose
// parent is the one recorded last. Not thread-safe.
class Traceback {
 public:
  struct Error {
    Failure failure;
    std::vector<std::string> chain;  // Root first.

    bool operator==(const Error&) const = default;
  };

  // An expression that already has a parent keeps it.
  void RegisterRoots(std::span<const std::string> expressions);

  // An empty `macro` is "Expanded". A child that equals its parent is skipped.
  void RecordChildren(std::string_view parent, std::span<const std::string> children,
                      std::string_view macro = "");

  // Follows parents until there is none or one repeats, and returns the root first. An unknown
  // expression is its own chain.
  std::vector<std::string> BuildChain(std::string_view expression) const;

  void AddError(Error error) { errors_.push_back(std::move(error)); }
  const std::vector<Error>& errors() const { return errors_; }

  // The traceback of the last error, labelled with the macros as they are now recorded.
  std::string Format() const;
  std::string Format(const Error& error) const;

  // Hands `Format()` to `logger`.
  void Log(const std::function<void(std::string_view)>& logger) const { logger(Format()); }

  // Every expansion that was recorded, those since overwritten too.
  const Graph& graph() const { return graph_; }

 private:
  struct Expression {
    NodeId node;
    std::optional<StepId> last_step;
  };

  Expression& Intern(std::string_view text);
  // The step that was last recorded into the expression.
  std::optional<Step> StepInto(std::string_view text) const;

  Graph graph_;
  std::unordered_map<std::string_view, Expression> expressions_;  // The graph owns the texts.
  std::vector<Error> errors_;
};

}  // namespace opblame::trace

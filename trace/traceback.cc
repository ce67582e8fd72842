#include "trace/traceback.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

namespace opblame::trace {
namespace {

constexpr std::string_view kHeader = "==== AOA Traceback (related chain) ====";
constexpr std::string_view kUnnamedMacro = "Expanded";

std::string_view Or(std::string_view text, std::string_view fallback) {
  return text.empty() ? fallback : text;
}

std::string OnOneLine(std::string_view text) {
  std::string line(text);
  std::ranges::replace(line, '\n', ' ');
  return line;
}

void AppendLevel(size_t depth, std::string_view label, std::string_view text, std::string& out) {
  out.append(4 * depth, ' ').append("| ").append(label).append("\n");
  out.append(4 * depth, ' ').append("|-> ").append(text).append("\n");
}

}  // namespace

std::string FormatTraceback(const Graph& graph, const Chain& chain, const Failure& failure) {
  std::string out = std::string(kHeader) + '\n';
  for (size_t depth = 0; depth < chain.nodes.size(); ++depth) {
    const std::string_view label =
        depth == 0 ? "Origin AOA Statement"
                   : Or(graph.step(chain.steps[depth - 1]).pass, Or(failure.stage, kUnnamedMacro));
    AppendLevel(depth, label, OnOneLine(graph.node(chain.nodes[depth]).text), out);
  }
  if (chain.nodes.empty()) {
    out += "(No trace records)\n";
  } else if (!failure.message.empty()) {
    std::string line = "(" + std::string(Or(failure.type, "Error"));
    if (!failure.stage.empty()) line += " [" + failure.stage + "]";
    AppendLevel(chain.nodes.size(), "Error", line + ") " + OnOneLine(failure.message), out);
  }
  return out.append(kHeader.size(), '=');
}

void Traceback::RegisterRoots(std::span<const std::string> expressions) {
  for (const std::string& expression : expressions) Intern(expression);
}

void Traceback::RecordChildren(std::string_view parent, std::span<const std::string> children,
                               std::string_view macro) {
  const NodeId from = Intern(parent).node;
  for (const std::string& text : children) {
    if (text == parent) continue;
    Expression& child = Intern(text);
    child.last_step = graph_.AddStep({from, child.node, Or(macro, kUnnamedMacro)});
  }
}

std::vector<std::string> Traceback::BuildChain(std::string_view expression) const {
  std::vector<std::string> chain;
  absl::flat_hash_set<std::string_view> seen;
  while (seen.insert(expression).second) {
    chain.emplace_back(expression);
    if (const std::optional<Step> step = StepInto(expression))
      expression = graph_.node(step->from).text;
  }
  std::ranges::reverse(chain);
  return chain;
}

std::string Traceback::Format() const { return Format(errors_.empty() ? Error() : errors_.back()); }

std::string Traceback::Format(const Error& error) const {
  // A caller may give any texts as a chain, so it need not be a path of `graph_`.
  Graph path;
  Chain chain;
  for (const std::string& text : error.chain) {
    const NodeId node = path.AddNode({.text = text});
    if (!chain.nodes.empty()) {
      chain.steps.push_back(
          path.AddStep({chain.nodes.back(), node, StepInto(text).value_or(Step()).pass}));
    }
    chain.nodes.push_back(node);
  }
  return FormatTraceback(path, chain, error.failure);
}

Traceback::Expression& Traceback::Intern(std::string_view text) {
  if (const auto known = expressions_.find(text); known != expressions_.end()) return known->second;
  const NodeId node = graph_.AddNode({.text = text});
  return expressions_.emplace(graph_.node(node).text, Expression{node}).first->second;
}

std::optional<Step> Traceback::StepInto(std::string_view text) const {
  const auto known = expressions_.find(text);
  if (known == expressions_.end() || !known->second.last_step) return std::nullopt;
  return graph_.step(*known->second.last_step);
}

}  // namespace opblame::trace

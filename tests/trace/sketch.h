// Synthetic runs, written as text: "conv relu | add" is two kernels.
//
// "add#1" is one operator with the key "add" wherever it is written, "!copy" an inserted kernel,
// and "@name" puts this kernel and the next ones in another model. A '~' stands for a space.
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "trace/diff.h"

namespace opblame::trace {

class Sketch {
 public:
  explicit Sketch(const std::string& text) {
    std::istringstream kernels(text);
    for (std::string kernel; std::getline(kernels, kernel, '|');) AddKernel(kernel);
    outline_ = OutlineOf(graph_, kernels_);
  }

  const Outline& outline() const { return outline_; }

  // The positions at which these kernels of the outline were written, as in "0,2".
  std::string Positions(const std::vector<uint32_t>& kernels) const {
    std::set<size_t> positions;
    for (const uint32_t kernel : kernels)
      positions.insert(std::ranges::lower_bound(kernels_, outline_.kernels[kernel].node) -
                       kernels_.begin());
    std::string text;
    for (const size_t position : positions)
      text += (text.empty() ? "" : ",") + std::to_string(position);
    return text;
  }

 private:
  void AddKernel(const std::string& text) {
    Node kernel = {.kind = NodeKind::kKernel, .text = "kernel", .role = Role::kFusion};
    std::vector<NodeId> members;
    std::string label;
    std::istringstream words(text);
    for (std::string word; words >> word;) {
      std::ranges::replace(word, '~', ' ');
      if (word[0] == '@') {
        model_ = word;
      } else if (word[0] == '!') {
        kernel.role = Role::kInserted;
        kernel.match_key = label = word;
      } else {
        members.push_back(OperatorFor(word));
      }
    }
    if (members.empty() && label.empty()) return;
    kernel.scope.model = model_;
    kernels_.push_back(graph_.AddNode(kernel));
    for (const NodeId member : members) graph_.AddStep({member, kernels_.back()});
  }

  NodeId OperatorFor(const std::string& word) {
    if (const auto found = shared_.find(word); found != shared_.end()) return found->second;
    const std::string key = word.substr(0, word.find('#'));
    const NodeId id = graph_.AddNode({.kind = NodeKind::kOperator, .match_key = key});
    if (key != word) shared_[word] = id;
    return id;
  }

  Graph graph_;
  std::string model_;
  std::vector<NodeId> kernels_;
  std::map<std::string, NodeId> shared_;
  Outline outline_;
};

using Texts = std::multiset<std::string>;

// Each change as, for example, "split 0 > 0,1".
inline Texts Changes(const std::string& before, const std::string& after) {
  constexpr const char* kKinds[] = {"split ", "merged ", "regrouped ", "added ", "removed "};
  const Sketch earlier(before);
  const Sketch later(after);
  Texts texts;
  for (const Change& change : Diff(earlier.outline(), later.outline()).changes) {
    const bool has_both = !change.before.empty() && !change.after.empty();
    texts.insert(kKinds[static_cast<int>(change.kind)] + earlier.Positions(change.before) +
                 (has_both ? " > " : "") + later.Positions(change.after));
  }
  return texts;
}

}  // namespace opblame::trace

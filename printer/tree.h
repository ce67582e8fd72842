// Any syntax tree or record, ready to print. See render_tree.h for the output.
//
//   Tree tree;
//   tree.Node("Var", {{"name", tree.String("x")},
//                     {"shape", tree.List({tree.Atom("1"), tree.Atom("224")})}});
//
//   RenderTree(tree) == "Var(name=\"x\", shape=[1, 224])\n"
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>

namespace opblame::printer {

namespace internal {
struct TreeData;
}

// Built from the leaves up: each method adds a value and returns its id, and the root is the value
// added last. So a tree cannot hold a cycle, though one value may be used many times. It copies its
// text, and is stored flat, so any depth is fine. Threads may render a finished tree at once.
class Tree {
 public:
  // Ids count from 0 in the order of adding, so the indices of a flat form may be cast to them. One
  // that the tree has not yet given out stands for Unset().
  enum class Id : uint32_t {};

  struct Field {
    std::string_view name;  // Empty for a positional field.
    Id value;
  };

  Tree();
  // A tree that was moved from may only be assigned to or destroyed.
  Tree(Tree&& other) noexcept;
  Tree& operator=(Tree&& other) noexcept;
  ~Tree();

  Id Node(std::string_view type, std::span<const Field> fields);
  Id Node(std::string_view type, std::initializer_list<Field> fields = {}) {
    return Node(type, std::span(fields));
  }

  Id List(std::span<const Id> items);
  Id List(std::initializer_list<Id> items) { return List(std::span(items)); }

  Id Tuple(std::span<const Id> items);
  Id Tuple(std::initializer_list<Id> items) { return Tuple(std::span(items)); }

  Id String(std::string_view text);
  Id Bytes(std::string_view bytes);
  // A number, or any other value that is shown as `text`, without quotes.
  Id Atom(std::string_view text);
  Id None();
  // The value of a field that its node declares but does not have.
  Id Unset();

  // The number of values.
  size_t size() const;

 private:
  friend struct internal::TreeData;

  std::unique_ptr<internal::TreeData> data_;
};

}  // namespace opblame::printer

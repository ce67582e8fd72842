// Prints a Tree, one item on a line, with a guide for each level.
//
//   TreeStyle::kReadable                            TreeStyle::kAutograph
//
//   Assign:                                         Assign:
//   | targets=[Name(id="x", ctx=Store())]           | targets=[
//   | value=Constant(value=1)                       | | Name:
//                                                   | | | id=u"x"
//                                                   | | | ctx=Store()
//                                                   | ]
//                                                   | value=Constant:
//                                                   | | value=1
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <absl/status/status.h>

#include "printer/render.h"
#include "printer/tree.h"

namespace opblame::printer {

enum class TreeStyle : uint8_t {
  // Escapes all text, and puts a value on one line if it fits. Each hundred guides are folded into
  // a count, such as "|×300 ", so the output stays linear in the tree at any depth.
  kReadable,
  // TensorFlow AutoGraph's pretty_printer, byte for byte, and also where that one fails. Like it,
  // this lets control characters through: keep it for trusted trees.
  kAutograph,
};

struct TreeOptions {
  TreeStyle style = TreeStyle::kReadable;
  Format format = Format::kPlain;
  int width = 80;  // For kReadable only.
  // Nodes and lists this many levels under the root are closed: `Call(…)`, `[…]`. 0 is no cap.
  size_t max_depth = 0;
  // A longer list or tuple ends in "… 7 more". 0 is no cap.
  size_t max_items = 0;
  // Leaves out fields that are None, unset, or an empty list or tuple.
  bool hide_empty = false;
  // Leaves out fields whose names start with "__". This is AutoGraph's `noanno`.
  bool hide_annotations = false;
};

// Every line ends in a newline. If the root is a list or a tuple, its items are printed as roots.
std::string RenderTree(const Tree& tree, const TreeOptions& options = {});

// Streams the same output. Past a limit it fails with RESOURCE_EXHAUSTED.
absl::Status RenderTreeTo(const Sink& sink, const Tree& tree, const TreeOptions& options = {},
                          const Limits& limits = {});

}  // namespace opblame::printer

// Which nn.Module a node belongs to. The log does not say, but its stacks show calls such as
// `self.attn(x)`, and its parameters' names spell out the path to their module.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "parser/inductor/internal/python.h"

namespace opblame::parser::inductor::internal {

using Path = std::vector<std::string>;

std::string Joined(std::span<const std::string> path);

// The module that holds both, with "*" for an index that differs: "layers/*/attn".
std::string CommonModule(const std::string& first, const std::string& second);

// Names the module that each frame of a stack calls.
class CallNamer {
 public:
  // Notes the calls that Python underlined in a stack that was traced.
  void Learn(const Stack& stack);

  // One name for each frame that calls a module's `forward`. The first `untraced` frames were
  // left by a graph break, so where one of them has several calls, it is in one never traced.
  Path CallsOf(const Stack& stack, size_t untraced) const;

 private:
  std::set<std::tuple<std::string, int32_t, std::string>> traced_calls_;
};

// Turns calls into the path of one instance: "layer/attn" into "layers/3/attn".
class ModuleFinder {
 public:
  // Add the nodes that use a parameter first, in order of `position` in their graph. Parameters
  // are named from the module that the first `untraced` calls lead to.
  std::string AddParameterUser(uint32_t position, const Path& calls, size_t untraced,
                               std::string_view parameter, std::string_view code);

  // Any other node is in the instance of the nearest such node that shares most of its calls.
  std::string ModuleOf(uint32_t position, const Path& calls, std::string_view code) const;

 private:
  // By calls, then by position.
  std::map<std::string, std::map<uint32_t, std::string>> instances_;
};

}  // namespace opblame::parser::inductor::internal

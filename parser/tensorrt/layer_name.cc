#include "parser/tensorrt/layer_name.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "parser/io/text.h"

namespace opblame::parser::tensorrt {
namespace {

constexpr size_t kNone = std::string_view::npos;

size_t PrefixLength(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (text.starts_with(prefix)) return prefix.size();
  }
  return 0;
}

// Splits at " + " and " || ", or in Myelin's names at "+", and opens "PWN(a, b)" and
// "{ForeignNode[a...b]}".
std::vector<std::string_view> SplitName(std::string_view name) {
  std::vector<std::string_view> parts;
  std::vector<bool> is_wrapper;  // For each open bracket.
  const std::string_view plus =
      WithoutMyelinMark(name) != name || name.starts_with('/') ? "+" : " + ";
  size_t start = 0;
  for (size_t i = 0; i < name.size();) {
    const std::string_view rest = name.substr(i);
    const bool in_wrapper = !is_wrapper.empty() && is_wrapper.back();
    size_t separator = PrefixLength(rest, {" + ", " || ", plus});
    if (const size_t opener = i == start ? PrefixLength(rest, {"PWN(", "{ForeignNode["}) : 0) {
      is_wrapper.push_back(true);
      separator = opener;
    } else if (rest[0] == '(' || rest[0] == '[') {
      is_wrapper.push_back(false);
    } else if ((rest[0] == ')' || rest[0] == ']') && !is_wrapper.empty()) {
      is_wrapper.pop_back();
      if (in_wrapper) separator = rest.starts_with("]}") ? 2 : 1;
    } else if (in_wrapper && separator == 0) {
      separator = PrefixLength(rest, {", ", "..."});
    }
    if (separator > 0) {
      parts.push_back(Trim(name.substr(start, i - start)));
      start = i + separator;
    }
    i += std::max<size_t>(separator, 1);
  }
  parts.push_back(Trim(name.substr(start)));
  std::erase(parts, "");
  return parts;
}

bool IsWeight(std::string_view name) {
  return name.ends_with(".weight") || name.ends_with(".bias");
}

bool IsInvented(std::string_view name) {
  return name.find("(Unnamed Layer*") != kNone ||
         PrefixLength(name, {"ONNXTRT_", "reshape_before_", "reshape_after_", "squeeze_after_",
                             "copied_squeeze_after_", "unsqueeze_node_after_", "shuffle_between_"});
}

// Torch-TensorRT's "[CONVOLUTION]-[aten_ops.convolution.default]-[/layer1/conv1/convolution]".
// Empty for other names.
std::vector<std::string_view> TorchFieldsOf(std::string_view name) {
  const size_t first = name.find("]-[");
  const size_t last = name.rfind("]-[");
  if (!name.starts_with('[') || first == last) return {};
  const std::string_view path = name.substr(last + 3);
  return {name.substr(1, first - 1), path.substr(0, path.rfind(']'))};
}

// The node's path, if its name is one. TensorFlow's have no slash in front.
std::string_view PathOf(std::string_view name) {
  const std::vector<std::string_view> fields = TorchFieldsOf(name);
  if (!fields.empty()) name = fields[1];
  const bool is_path =
      name.starts_with('/') ||
      (name.find('/') != kNone && name.find_first_of(" ()[]") == kNone && !IsInvented(name));
  return is_path ? name : "";
}

std::string OpTypeOf(std::string_view name) {
  if (IsWeight(name)) return "Weight";
  if (const std::vector<std::string_view> fields = TorchFieldsOf(name); !fields.empty())
    return std::string(fields[0]);
  name = WithoutMyelinMark(name);
  if (const size_t open = name.rfind('['); open != kNone && name.ends_with(']')) {
    return std::string(name.substr(open + 1, name.size() - open - 2));
  }
  std::string type = WithoutCounters(name.substr(name.rfind('/') + 1));
  const bool is_onnx_type =
      absl::ascii_isupper(type[0]) && std::ranges::all_of(type, absl::ascii_isalnum);
  return is_onnx_type ? type : "";
}

// PyTorch exports the node "/layer1/layer1.0/conv1/Conv" and the weight "layer1.0.conv1.weight".
std::string ModuleOf(std::string_view name) {
  if (IsWeight(name)) {
    std::string module(name.substr(0, name.rfind('.')));
    std::ranges::replace(module, '.', '/');
    return module;
  }
  const std::string_view path = PathOf(name).substr(PathOf(name).starts_with('/') ? 1 : 0);
  return std::string(path.substr(0, path.find('/') == kNone ? 0 : path.rfind('/')));
}

std::vector<Member> Describe(const std::vector<std::string_view>& names) {
  // A network built through the API has only unnamed layers, and they are the user's own.
  const bool has_users_node = !std::ranges::all_of(names, IsInvented);
  const auto weight = std::ranges::find_if(names, IsWeight);
  const auto scoped = std::ranges::find_if(names, [](auto name) { return !PathOf(name).empty(); });
  const auto anchor = scoped != names.end() ? scoped : weight;
  constexpr size_t kMaxAnchorBytes = 1024;  // Each member gets a copy.
  const bool has_anchor = anchor != names.end() && anchor->size() <= kMaxAnchorBytes;
  std::vector<Member> members;
  for (const std::string_view name : names) {
    const bool own_module = !PathOf(name).empty() || !has_anchor;
    members.push_back({
        .name = std::string(name),
        .op_type = OpTypeOf(name),
        .module = ModuleOf(own_module ? name : *anchor),
        .invented = has_users_node && IsInvented(name),
    });
  }
  return members;
}

}  // namespace

std::string_view WithoutMyelinMark(std::string_view name) {
  const size_t mark = name.rfind("_myl");
  const bool is_mark = mark != kNone && mark > 1 && mark + 4 < name.size() &&
                       name.find_first_not_of("0123456789_", mark + 4) == kNone;
  return is_mark ? name.substr(0, mark) : name;
}

std::vector<Member> MembersOfName(std::string_view name) { return Describe(SplitName(name)); }

std::vector<Member> MembersOfMetadata(std::string_view metadata) {
  constexpr std::string_view kItem = "[ONNX Layer: ";
  std::vector<std::string_view> names;
  for (size_t start = metadata.find(kItem); start != kNone; start = metadata.find(kItem)) {
    metadata.remove_prefix(start + kItem.size());
    // A node's own name may hold brackets, so the item ends at its last one.
    std::string_view item = metadata.substr(0, metadata.find(kItem));
    item = item.substr(0, item.find_first_of("\x1E\x1F"));
    names.push_back(item.substr(0, item.rfind(']')));
  }
  std::erase(names, "");
  return Describe(names);
}

std::string_view CopyTarget(std::string_view name) {
  const size_t to = name.find(" to ");
  if (!name.starts_with("Reformatting CopyNode for ") || to == kNone) return {};
  return name.substr(to + 4);
}

bool IsInserted(std::string_view name) {
  return PrefixLength(name, {"Reformatting CopyNode for ", "dummy_shape_call"}) > 0;
}

bool IsRange(std::string_view name) {
  return name.starts_with("{ForeignNode[") && name.find("...") != kNone;
}

std::string WithoutCounters(std::string_view name) {
  std::string kept;
  while (!name.empty()) {
    const size_t mark = PrefixLength(name, {"_", "* "});
    const size_t end =
        mark == 0 ? 0 : std::min(name.find_first_not_of("0123456789", mark), name.size());
    const bool ends_word = end == name.size() || std::string_view(" ),]_").find(name[end]) != kNone;
    if (end > mark && ends_word) {
      name.remove_prefix(end);
    } else {
      kept += name[0];
      name.remove_prefix(1);
    }
  }
  return kept;
}

}  // namespace opblame::parser::tensorrt

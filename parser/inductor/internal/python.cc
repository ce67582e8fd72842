#include "parser/inductor/internal/python.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>

#include "parser/io/text.h"

namespace opblame::parser::inductor::internal {
namespace {

constexpr size_t kNone = std::string_view::npos;

// Removes and returns what comes before `separator`, and drops it. Without one, that is all.
std::string_view TakeUntil(std::string_view separator, std::string_view& text) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + separator.size(), text.size()));
  return taken;
}

std::string_view LeadingIdentifier(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, IsIdentifierPart)};
}

// File "model.py", line 12, in forward
std::optional<Frame> ParseFrameHeader(std::string_view line) {
  if (!line.starts_with("File \"") || line.find("\", line ") == kNone) return std::nullopt;
  line.remove_prefix(6);
  Frame frame = {.file = std::string(TakeUntil("\", line ", line))};
  frame.line = std::max(ParseNumber<int32_t>(TakeUntil(", in ", line)).value_or(0), 0);
  frame.function = line;
  return frame;
}

// model.py:12 in forward, code: y = f(x)
Frame ParseComment(std::string_view text) {
  const std::string_view place = TakeUntil(", code:", text);
  const size_t in = std::min(place.rfind(" in "), place.size());
  Frame frame = ParseFileAndLine(place.substr(0, in));
  frame.function = place.substr(std::min(in + 4, place.size()));
  frame.code = Trim(text);
  return Shortened(std::move(frame));
}

// "aten.mm" for "torch.ops.aten.mm.default(a, b)", "pow" for "x.pow(2)", and "*" for "a * b".
std::string OpOf(std::string_view value) {
  const std::string_view head = value.substr(0, value.find_first_of("( ["));
  const std::string_view rest = value.substr(head.size());
  if (value.starts_with('-') && rest.empty()) return "neg";
  if (value.starts_with('~')) return "invert";
  if (rest.starts_with('[')) return "getitem";
  if (rest.starts_with(' ')) return std::string(rest.substr(1, rest.find(' ', 1) - 1));
  if (!head.starts_with("torch.ops.")) return std::string(head.substr(head.rfind('.') + 1));
  const std::string_view qualified = head.substr(10);
  return std::string(qualified.substr(0, qualified.find('.', qualified.find('.') + 1)));
}

// Dynamo names the parameter self.attn.qkv.weight
// "l_self_modules_attn_modules_qkv_parameters_weight_".
std::string ParameterOf(std::string_view value) {
  for (size_t at = value.find("self_"); at != kNone; at = value.find("self_", at + 1)) {
    const std::string_view name = LeadingIdentifier(value.substr(at + 4));
    const bool is_owned = name.find("_parameters_") != kNone || name.find("_buffers_") != kNone;
    if (is_owned) return std::string(name);
    at += name.size();
  }
  return "";
}

// "f32[8, 4]" for the annotation `: "f32[8, 4][4, 1]cpu"`, and empty for that of any other value.
std::string TypeIn(std::string_view annotation) {
  if (!annotation.starts_with(": \"")) return "";
  annotation.remove_prefix(3);
  annotation = annotation.substr(0, annotation.find('"'));
  return annotation.substr(LeadingIdentifier(annotation).size()).starts_with('[')
             ? std::string(annotation.substr(0, annotation.find(']') + 1))
             : "";
}

class GraphParser {
 public:
  // False once the graph has ended. A subgraph has names of its own.
  bool Add(std::string_view line) {
    if (line.starts_with("class ")) return !has_nodes_;
    if (line.starts_with('#')) {
      if (line.starts_with("# No stacktrace")) frame_.reset();
      const size_t file = line.find("File: ");
      if (file != kNone) frame_ = std::make_shared<Frame>(ParseComment(line.substr(file + 6)));
    } else if (line.starts_with("def forward(")) {
      AddInputs(line.substr(12));
    } else if (line.starts_with("return ")) {
      for (const uint32_t output : OperandsIn(line)) nodes_[output].is_output = true;
    } else {
      AddNode(line);
    }
    return true;
  }

  std::vector<PrintedNode> Finish() && { return std::move(nodes_); }

 private:
  // NAME[: "TYPE"], ...
  void AddInputs(std::string_view list) {
    while (!list.empty()) {
      const std::string_view name = LeadingIdentifier(list);
      list.remove_prefix(name.size());
      indices_[name] = nodes_.size();
      nodes_.push_back({.name = std::string(name), .type = TypeIn(list), .is_input = true});
      if (list.starts_with(": \"")) list.remove_prefix(std::min(list.find('"', 3), list.size()));
      TakeUntil(", ", list);
    }
  }

  // NAME[: "TYPE"] = VALUE[;  DEAD = None]
  void AddNode(std::string_view line) {
    const std::string_view name = LeadingIdentifier(line);
    line.remove_prefix(name.size());
    if (name.empty() || !(line.starts_with(": ") || line.starts_with(" = "))) return;
    const std::string_view annotation = TakeUntil(" = ", line);
    const std::string_view value = TakeUntil(";  ", line);
    nodes_.push_back({std::string(name), OpOf(value), frame_, ParameterOf(value),
                      TypeIn(annotation), OperandsIn(value)});
    // A constant of the graph is given to kernels as an input is.
    nodes_.back().is_input = value.starts_with("self.") && value.find('(') == kNone;
    indices_[name] = nodes_.size() - 1;
    has_nodes_ = true;
  }

  std::vector<uint32_t> OperandsIn(std::string_view code) const {
    std::vector<uint32_t> operands;
    for (const std::string_view name : VariablesIn(code)) {
      if (const auto found = indices_.find(name); found != indices_.end())
        operands.push_back(found->second);
    }
    return operands;
  }

  std::vector<PrintedNode> nodes_;
  absl::flat_hash_map<std::string_view, uint32_t> indices_;
  std::shared_ptr<const Frame> frame_;
  bool has_nodes_ = false;
};

}  // namespace

bool IsIdentifierPart(char character) {
  return absl::ascii_isalnum(character) || character == '_' || !absl::ascii_isascii(character);
}

Frame Shortened(Frame frame) {
  for (std::string* text : {&frame.file, &frame.function, &frame.code, &frame.marked}) {
    if (text->size() > kMaxFrameTextBytes) *text = text->substr(0, kMaxFrameTextBytes);
  }
  return frame;
}

Stack ParseTraceback(std::string_view text) {
  Stack stack;
  std::string_view code;  // Of the last frame, with its indent, while the next line may mark it.
  while (!text.empty()) {
    const std::string_view line = TakeLine(text);
    if (std::optional<Frame> frame = ParseFrameHeader(Trim(line))) {
      stack.push_back(*std::move(frame));
      code = {};
    } else if (!stack.empty() && stack.back().code.empty()) {
      stack.back().code = Trim(line);
      code = line;
    } else {
      const size_t first = line.find_first_of("~^");
      if (first < code.size() && line.find_first_not_of(" ~^") == kNone) {
        stack.back().marked = code.substr(first, Trim(line).size());
      }
      code = {};
    }
  }
  for (Frame& frame : stack) frame = Shortened(std::move(frame));
  return stack;
}

bool IsFramework(const Frame& frame) {
  constexpr std::array<std::string_view, 11> kInsideTorch = {
      "-packages/torch/",    "/torch/_",        "/torch/amp/",   "/torch/autograd/",
      "/torch/distributed/", "/torch/fx/",      "/torch/nn/",    "/torch/functional.py",
      "/torch/utils/",       "<eval_with_key>", "/contextlib.py"};
  std::string path = '/' + frame.file;
  std::ranges::replace(path, '\\', '/');
  return std::ranges::any_of(kInsideTorch, [&](auto part) { return path.find(part) != kNone; });
}

Frame ParseFileAndLine(std::string_view text) {
  const size_t colon = text.rfind(':');
  const std::optional<int32_t> line = ParseNumber<int32_t>(text.substr(colon + 1));
  if (colon == kNone || line < 0) return {.file = std::string(text)};
  return {.file = std::string(text.substr(0, colon)), .line = *line};
}

std::vector<int64_t> ParseSizes(std::string_view text) {
  std::vector<int64_t> sizes;
  while (!Trim(text).empty())
    sizes.push_back(
        std::max<int64_t>(ParseNumber<int64_t>(Trim(TakeUntil(",", text))).value_or(-1), -1));
  return sizes;
}

std::vector<std::string_view> VariablesIn(std::string_view code) {
  std::vector<std::string_view> names;
  for (char before = ' '; !code.empty();) {
    const std::string_view name = LeadingIdentifier(code);
    const std::string_view rest = code.substr(std::max<size_t>(name.size(), 1));
    if (!name.empty() && before != '.' && !absl::ascii_isdigit(name[0]) && !rest.starts_with('(') &&
        !Trim(rest.substr(0, 2)).starts_with('='))
      names.push_back(name);
    before = code[0];
    code = rest;
  }
  return names;
}

std::vector<PrintedNode> ParseGraph(std::string_view text) {
  GraphParser parser;
  while (!text.empty() && parser.Add(Trim(TakeLine(text)))) continue;
  return std::move(parser).Finish();
}

}  // namespace opblame::parser::inductor::internal

#include "parser/inductor/internal/python.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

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
  constexpr std::array<std::string_view, 10> kInsideTorch = {
      "-packages/torch/",    "/torch/_",       "/torch/amp/", "/torch/autograd/",
      "/torch/distributed/", "/torch/fx/",     "/torch/nn/",  "/torch/functional.py",
      "/torch/utils/",       "<eval_with_key>"};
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

std::vector<PrintedNode> ParseGraph(std::string_view text) {
  std::vector<PrintedNode> nodes;
  std::shared_ptr<const Frame> frame;
  while (!text.empty()) {
    std::string_view line = Trim(TakeLine(text));
    if (line.starts_with("class ") && !nodes.empty()) break;  // A subgraph has names of its own.
    if (line.starts_with('#')) {
      if (line.starts_with("# No stacktrace")) frame.reset();
      const size_t file = line.find("File: ");
      if (file != kNone) frame = std::make_shared<Frame>(ParseComment(line.substr(file + 6)));
      continue;
    }
    // NAME[: "TYPE"] = VALUE[;  DEAD = None]
    const std::string_view name = LeadingIdentifier(line);
    line.remove_prefix(name.size());
    if (name.empty() || !(line.starts_with(": ") || line.starts_with(" = "))) continue;
    TakeUntil(" = ", line);
    const std::string_view value = TakeUntil(";  ", line);
    nodes.push_back({std::string(name), OpOf(value), frame, ParameterOf(value)});
  }
  return nodes;
}

}  // namespace opblame::parser::inductor::internal

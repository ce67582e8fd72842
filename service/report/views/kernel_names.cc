#include "service/report/views/kernel_names.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "printer/text.h"

namespace opblame::views {
namespace {

constexpr size_t kLongName = 56;
constexpr std::string_view kAnonymous = "(anonymous namespace)";

bool IsWordPart(char character) {
  return character == '_' || (character >= '0' && character <= '9') ||
         ((character | 32) >= 'a' && (character | 32) <= 'z');
}

// Removes the next identifier that is no namespace from `text`, and returns it.
std::string_view TakeIdentifier(std::string_view& text) {
  while (!text.empty()) {
    if (text.starts_with(kAnonymous)) text.remove_prefix(kAnonymous.size());
    const size_t size = std::ranges::find_if_not(text, IsWordPart) - text.begin();
    const std::string_view word = text.substr(0, size);
    text.remove_prefix(std::min(std::max<size_t>(size, 1), text.size()));
    if (!word.empty() && word[0] > '9' && !text.starts_with("::")) return word;
  }
  return {};
}

// Types, and PyTorch's wrappers around the function that does the work.
bool SaysLittle(std::string_view word) {
  constexpr std::array<std::string_view, 24> kWords = {"AUnaryFunctor",
                                                       "BUnaryFunctor",
                                                       "BinaryFunctor",
                                                       "Array",
                                                       "BFloat16",
                                                       "Half",
                                                       "ReduceOp",
                                                       "TensorListMetadata",
                                                       "TensorListScalarListMetadata",
                                                       "OpaqueType",
                                                       "__half",
                                                       "__nv_bfloat16",
                                                       "array",
                                                       "bool",
                                                       "char",
                                                       "const",
                                                       "double",
                                                       "false",
                                                       "float",
                                                       "func_wrapper_t",
                                                       "long",
                                                       "true",
                                                       "unsigned",
                                                       "void"};
  return word.size() < 4 || word.starts_with("gpu_kernel") || std::ranges::count(kWords, word) > 0;
}

}  // namespace

std::string ShortKernelName(std::string_view name) {
  if (name.size() <= kLongName) return std::string(name);
  if (name.starts_with("Cijk_") || name.starts_with("_Z"))
    return fmt::format("{}…", printer::Head(name, kLongName));
  if (!name.ends_with(')') ||
      (!name.starts_with("void ") && name.find("::") == std::string_view::npos))
    return std::string(name);
  std::string_view rest = name;
  // The return type comes first, and may be a template itself.
  if (name.starts_with("std::enable_if"))
    rest.remove_prefix(std::min(name.find("::type "), name.size() - 7) + 7);
  if (rest.starts_with("void ")) rest.remove_prefix(5);
  const std::string_view function = TakeIdentifier(rest);
  if (function.empty()) return std::string(name);
  if (!rest.starts_with('<')) return fmt::format("{}(…)", function);
  rest = rest.substr(0, rest.rfind(">("));
  std::string_view argument = TakeIdentifier(rest);
  while (!argument.empty() && SaysLittle(argument)) argument = TakeIdentifier(rest);
  return fmt::format("{}<…{}{}>", function, argument, argument.empty() ? "" : "…");
}

}  // namespace opblame::views

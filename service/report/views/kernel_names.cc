#include "service/report/views/kernel_names.h"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "printer/text.h"

namespace opblame::views {
namespace {

constexpr size_t kLongName = 56;
constexpr std::string_view kAnonymous = "(anonymous namespace)";

bool IsDigit(char character) { return character >= '0' && character <= '9'; }

bool IsWordPart(char character) {
  return character == '_' || IsDigit(character) ||
         ((character | 32) >= 'a' && (character | 32) <= 'z');
}

// Removes the next identifier that is no namespace from `text`, and returns it.
std::string_view TakeIdentifier(std::string_view& text) {
  while (!text.empty()) {
    if (text.starts_with(kAnonymous)) text.remove_prefix(kAnonymous.size());
    const size_t size = std::ranges::find_if_not(text, IsWordPart) - text.begin();
    const std::string_view word = text.substr(0, size);
    text.remove_prefix(std::min(std::max<size_t>(size, 1), text.size()));
    if (!word.empty() && !IsDigit(word[0]) && !text.starts_with("::")) return word;
  }
  return {};
}

// Types, keywords, and PyTorch's wrappers around the function that does the work.
bool SaysLittle(std::string_view word) {
  constexpr std::string_view kWords =
      " AUnaryFunctor BUnaryFunctor BinaryFunctor ReduceOp func_wrapper_t gpu_index_kernel "
      "TensorListMetadata TensorListScalarListMetadata Array array OpaqueType "
      "BFloat16 Half __half __hip_bfloat16 __nv_bfloat16 bfloat16_t half_t "
      "bool char double float long short signed unsigned void "
      "const decltype false nullptr nullptr_t true volatile ";
  return word.size() < 4 || word.starts_with("gpu_kernel") ||
         kWords.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

// An enumerator is written as a cast of its number: "(DataType)0".
bool EndsCast(std::string_view rest) {
  return rest.size() > 1 && rest[0] == ')' && (rest[1] == '-' || IsDigit(rest[1]));
}

// "f" for "_ZN2ck6device1fIiEEv", in which each name follows its length. Empty if there is none.
std::string_view FunctionInMangled(std::string_view name) {
  std::string_view rest = name.substr(std::min(name.find_first_not_of("_ZNL"), name.size()));
  std::string_view function;
  while (true) {
    size_t size = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), size);
    rest.remove_prefix(end - rest.data());
    if (error != std::errc() || size > rest.size()) return function;
    function = rest.substr(0, size);
    rest.remove_prefix(size);
    // Outside a namespace, what follows is a parameter's type.
    if (!name.starts_with("_ZN")) return function;
    if (rest.starts_with('L')) rest.remove_prefix(1);
  }
}

}  // namespace

std::string ShortKernelName(std::string_view name) {
  if (name.size() <= kLongName) return std::string(name);
  if (name.starts_with("_Z")) {
    const std::string_view function = FunctionInMangled(name);
    if (!function.empty() && std::ranges::all_of(function, IsWordPart))
      return fmt::format("…{}…", function);
  }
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
  while (!argument.empty() && (SaysLittle(argument) || EndsCast(rest)))
    argument = TakeIdentifier(rest);
  return fmt::format("{}<…{}{}>", function, argument, argument.empty() ? "" : "…");
}

}  // namespace opblame::views

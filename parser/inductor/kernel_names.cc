#include "parser/inductor/kernel_names.h"

#include "parser/io/text.h"

namespace opblame::parser::inductor {
namespace {

bool RemovePrefix(std::string_view prefix, std::string_view& name) {
  if (!name.starts_with(prefix)) return false;
  name.remove_prefix(prefix.size());
  return true;
}

std::string_view After(char separator, std::string_view name) {
  return name.substr(name.find(separator) + 1);
}

}  // namespace

std::optional<uint32_t> HandleOf(std::string_view key) {
  const size_t colon = key.rfind(':');
  return colon == std::string_view::npos ? std::nullopt
                                         : ParseNumber<uint32_t>(key.substr(colon + 1));
}

std::string_view CommonName(std::string_view key_or_event) {
  std::string_view name = key_or_event;
  if (HandleOf(name)) name = name.substr(0, name.rfind(':'));
  if (const size_t scope = name.rfind("::"); scope != std::string_view::npos)
    return name.substr(scope + 2);
  if (RemovePrefix("extern_kernels.", name)) return name == "bias_addmm" ? "addmm" : name;
  if (RemovePrefix("torch.ops.", name)) {  // torch.ops.NAMESPACE.NAME.OVERLOAD
    name = After('.', name);
    return name.substr(0, name.find('.'));
  }
  if (RemovePrefix("aten.", name)) return name.substr(0, name.find('.'));
  if (RemovePrefix("aoti_torch_", name)) {  // aoti_torch_DEVICE_NAME_out
    name = After('_', name);
    return name.ends_with("_out") ? name.substr(0, name.size() - 4) : name;
  }
  if (std::string_view rest = name; RemovePrefix("graph_", rest) && IsGenerated(After('_', rest))) {
    return After('_', rest);
  }
  return name;
}

}  // namespace opblame::parser::inductor

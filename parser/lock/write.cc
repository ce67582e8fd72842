#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "parser/lock/lock.h"

namespace opblame::parser::lock {
namespace {

// The size of the first character if it is a control, a line separator or a bidirectional override.
size_t UnsafeSize(std::string_view text) {
  const auto is_in = [&](size_t i, int low, int high) {
    return i < text.size() && static_cast<uint8_t>(text[i]) >= low &&
           static_cast<uint8_t>(text[i]) <= high;
  };
  if (is_in(0, 0x20, 0x7E)) return 0;
  if (is_in(0, 0, 0x7F)) return 1;
  if (text.starts_with('\xC2') && is_in(1, 0x80, 0x9F)) return 2;
  if (text.starts_with("\xE2\x80") && is_in(2, 0xA8, 0xAE)) return 3;
  return text.starts_with("\xE2\x81") && is_in(2, 0xA6, 0xA9) ? 3 : 0;
}

bool IsPlain(std::string_view text) {
  if (text.empty() || text.find_first_of("\"#^ ") == 0 || text.ends_with(' ')) return false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (UnsafeSize(text.substr(i)) > 0) return false;
  }
  return true;
}

void AddLine(std::string_view prefix, std::string_view text, std::string& out) {
  out += prefix;
  if (IsPlain(text)) {
    out.append(text) += '\n';
    return;
  }
  out += '"';
  for (size_t i = 0, unsafe_end = 0; i < text.size(); ++i) {
    unsafe_end = std::max(unsafe_end, i + UnsafeSize(text.substr(i)));
    if (i < unsafe_end) {
      out += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[i]));
      continue;
    }
    if (text[i] == '"' || text[i] == '\\') out += '\\';
    out += text[i];
  }
  out += "\"\n";
}

void AddRanks(const std::vector<int32_t>& ranks, std::string& out) {
  out += "\nranks";
  for (size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] - 1 == ranks[last]) ++last;
    out += fmt::format("{}{}", first == 0 ? " " : ",", ranks[first]);
    if (last > first) out += fmt::format("-{}", ranks[last]);
  }
  out += '\n';
}

// An operator that is held again is counted back from the end, so that a layer added elsewhere
// does not change the line.
void AddKernels(const Model& model, std::string& out) {
  absl::flat_hash_map<std::string_view, uint32_t> counts;
  std::vector<uint32_t> ordinals;  // Of each operator so far, among those with its key.
  for (const Kernel& kernel : model.kernels) {
    if (kernel.operators.empty()) {
      AddLine("inserted ", kernel.inserted_as, out);
      continue;
    }
    out += "kernel\n";
    for (const uint32_t op : kernel.operators) {
      const std::string& key = model.keys[op];
      if (op >= ordinals.size()) {
        ordinals.push_back(counts[key]++);
        AddLine("  ", key, out);
        continue;
      }
      const uint32_t back = counts[key] - ordinals[op];
      AddLine(back == 1 ? "  ^ " : fmt::format("  ^{} ", back), key, out);
    }
  }
}

}  // namespace

std::string Write(const Lock& lock) {
  std::string out = fmt::format(
      "{}\n"
      "# Which operators share a kernel. `opblame lock` writes this, and `opblame diff` checks "
      "it.\n"
      "# ^ marks an operator that an earlier kernel holds too.\n",
      kVersion);
  for (const Section& section : lock) {
    if (!section.ranks.empty()) AddRanks(section.ranks, out);
    for (const Model& model : section.models) {
      const bool is_named = section.models.size() > 1;
      if (is_named || !model.kernels.empty()) out += '\n';
      if (is_named) AddLine("model ", model.name, out);
      AddKernels(model, out);
    }
  }
  return out;
}

}  // namespace opblame::parser::lock

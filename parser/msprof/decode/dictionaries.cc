#include "parser/msprof/decode/dictionaries.h"

#include <algorithm>
#include <string>

#include <fmt/core.h>

#include "parser/io/text.h"
#include "parser/msprof/decode/host_records.h"
#include "parser/msprof/decode/segments.h"

namespace opblame::parser::msprof {
namespace {

constexpr uint64_t kMaxDictionaryBytes = uint64_t{4} << 30;

struct UsualType {
  uint16_t level;
  uint32_t type;
  std::string_view name;
};

// The types that the join depends on, for a capture that stopped before writing its dictionary.
constexpr UsualType kUsualTypes[] = {
    {kModelLevel, 1, "ModelExecute"},   {kModelLevel, 2, "ModelLoad"},
    {kNodeLevel, 2, "fusion_op_info"},  {kNodeLevel, 5, "launch"},
    {kNodeLevel, 65542, "step_info"},   {kRuntimeLevel, 0, "KERNEL_AICORE"},
    {kRuntimeLevel, 1, "KERNEL_AICPU"}, {kRuntimeLevel, 5, "MEMCPY_ASYNC"},
    {kRuntimeLevel, 6, "MAINTENANCE"},  {kRuntimeLevel, 50, "STARS_COMMON"},
    {kRuntimeLevel, 52, "FFTS_PLUS"},   {kRuntimeLevel, 66, "KERNEL_AIVEC"},
    {kRuntimeLevel, 98, "FLIP_TASK"},   {kCommunicationLevel, 0x10001, "master"},
};

}  // namespace

absl::Status ForEachEntry(
    const Folder& host, std::string_view family, Problems& problems,
    const std::function<void(std::string_view, std::string_view, Place)>& visit) {
  for (const Segment& segment : SplitIntoSegments(host.SlicesOf(family), problems)) {
    if (segment.size() > kMaxDictionaryBytes) {
      return absl::ResourceExhaustedError(fmt::format(
          "{}: the dictionary is larger than the limit of 4 GiB", segment.PlaceOf(0).file));
    }
    std::string bytes(segment.size(), '\0');
    if (absl::Status status = segment.Read(0, bytes); !status.ok()) return status;
    std::string repaired;
    std::string_view rest = bytes;
    rest.remove_prefix(ByteOrderMarkOf(rest).size);
    while (!rest.empty()) {
      const Place place = segment.PlaceOf(bytes.size() - rest.size());
      std::string_view line = TakeLine(rest);
      if (!IsValidUtf8(line)) line = repaired = ToValidUtf8(line);
      if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
        visit(Trim(line.substr(0, colon)), line.substr(colon + 1), place);
      } else if (!Trim(line).empty()) {
        problems.Add("bad_dictionary_line", place, "the line is not of the form KEY:TEXT");
      }
    }
  }
  return absl::OkStatus();
}

absl::Status Dictionaries::Load(const Folder& host) {
  folder_name_ = host.name;
  constexpr uint64_t kTypicalLineBytes = 40;
  const uint64_t bytes = TotalSize(host.SlicesOf(kHashFamily));
  const size_t expected_count = bytes > kMaxDictionaryBytes ? 0 : bytes / kTypicalLineBytes;
  hashes_.reserve(expected_count);
  names_.Reserve(expected_count);
  for (const UsualType& usual : kUsualTypes) {
    types_[KeyOf(usual.level, usual.type)] = names_.Intern(usual.name);
  }
  absl::Status status =
      ForEachEntry(host, kHashFamily, problems_, std::bind_front(&Dictionaries::AddHash, this));
  status.Update(
      ForEachEntry(host, kTypeFamily, problems_, std::bind_front(&Dictionaries::AddType, this)));
  return status;
}

void Dictionaries::AddHash(std::string_view key, std::string_view text, Place place) {
  const std::optional<uint64_t> hash = ParseNumber<uint64_t>(key);
  if (!hash) return problems_.Add("bad_dictionary_line", place, "the key is not a 64-bit number");
  if (*hash == 0) return;
  const NameId name = names_.Intern(text);
  NameId& entry = hashes_.try_emplace(Hash{*hash}, name).first->second;
  if (entry != name) {
    problems_.Add("hash_conflict", place,
                  fmt::format("hash {} stands for both `{}` and `{}`; the later is used", key,
                              names_[entry], text));
    entry = name;
  }
}

void Dictionaries::AddType(std::string_view key, std::string_view text, Place place) {
  const size_t cut = key.find('_');
  const auto level = ParseNumber<uint16_t>(key.substr(0, cut));
  const auto type = ParseNumber<uint32_t>(key.substr(cut + 1));
  if (cut == std::string_view::npos || !level || !type) {
    return problems_.Add("bad_dictionary_line", place, "the key is not of the form LEVEL_TYPE");
  }
  types_[KeyOf(*level, *type)] = names_.Intern(Trim(text));
}

NameId Dictionaries::AddUnknown(Hash hash) {
  const std::string number = std::to_string(static_cast<uint64_t>(hash));
  problems_.Add("unknown_hash", {folder_name_},
                fmt::format("hash_dic has no name for {}, so it shows as that number", number));
  return hashes_[hash] = names_.Intern(number);
}

NameId Dictionaries::AddUnknownType(uint16_t level, uint32_t type) {
  return types_[KeyOf(level, type)] = names_.Intern(std::to_string(type));
}

}  // namespace opblame::parser::msprof

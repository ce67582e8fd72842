#include "parser/msprof/raw_records.h"

#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "parser/msprof/decode/detail_records.h"
#include "parser/msprof/decode/device_records.h"
#include "parser/msprof/decode/dictionaries.h"
#include "parser/msprof/enums.h"

namespace opblame::parser::msprof {
namespace {

// The `show` that records describe themselves to.
class FieldList {
 public:
  FieldList(Dictionaries& dictionaries, const Names& names)
      : dictionaries_(dictionaries), names_(names) {}

  void operator()(std::string_view name, uint64_t number) { Add(name, fmt::to_string(number)); }
  void operator()(std::string_view name, Hash hash) {
    Add(name, names_[dictionaries_.Resolve(hash)]);
  }
  void operator()(std::string_view name, TypeCode code) {
    Add(name, names_[dictionaries_.TypeName(code.level, code.type)]);
  }
  template <typename Number>
  void operator()(std::string_view name, std::span<const Number> numbers) {
    Add(name, fmt::to_string(fmt::join(numbers, ",")));
  }
  // All eight dimensions, since an empty tensor has a 0 among its own.
  void operator()(std::string_view name, std::span<const Tensor> tensors) {
    std::vector<std::string> texts;
    for (const Tensor& tensor : tensors) {
      texts.push_back(fmt::format("{} {}[{}]", tensor.direction == 0 ? "in" : "out",
                                  NameOf(Enum::kDataType, tensor.data_type),
                                  fmt::join(tensor.dims, ",")));
    }
    Add(name, fmt::to_string(fmt::join(texts, "; ")));
  }

  std::vector<RawField> Take() { return std::exchange(fields_, {}); }

 private:
  void Add(std::string_view name, std::string_view value) {
    fields_.push_back({name, std::string(value)});
  }

  Dictionaries& dictionaries_;
  const Names& names_;
  std::vector<RawField> fields_;
};

struct Listing {
  const Folder& folder;
  std::string_view family;
  FieldList& fields;
  Problems& problems;
  const VisitRecord& visit;
};

using Lister = absl::Status (*)(const Listing&);

absl::Status ListDictionary(const Listing& listing) {
  return ForEachEntry(listing.folder, listing.family, listing.problems,
                      [&](std::string_view key, std::string_view text, Place place) {
                        listing.visit(place, [&] {
                          return std::vector<RawField>{{"key", std::string(key)},
                                                       {"text", std::string(text)}};
                        });
                      });
}

void Visit(const Listing& listing, const auto& record, Place place) {
  listing.visit(place, [&] {
    record.Describe(listing.fields);
    return listing.fields.Take();
  });
}

absl::Status ListCaptureOps(const Listing& listing) {
  return ForEachCaptureOp(
      listing.folder, listing.problems,
      [&](const CaptureOpInfo& record, Place place) { Visit(listing, record, place); });
}

template <typename Record>
absl::Status ListRecords(const Listing& listing) {
  FamilyReader<Record> reader(listing.folder, listing.problems);
  return reader.ForEach([&](const Record& record) { Visit(listing, record, reader.place()); });
}

template <typename... Records>
std::map<std::string_view, Lister> ListersFor() {
  return {{kHashFamily, ListDictionary},
          {kTypeFamily, ListDictionary},
          {CaptureOpInfo::kFamily, ListCaptureOps},
          {Records::kFamily, ListRecords<Records>}...};
}

std::map<std::string_view, Lister> Listers() {
  return ListersFor<ApiEvent, CaptureStreamInfo, ContextIdInfo, ExpandStreamSpec, FrequencyLog,
                    GraphIdMap, HcclInfo, HcclOpInfo, HwtsLog, HwtsVectorLog, MemcpyInfo,
                    NodeAttrInfo, NodeBasicInfo, OrderedCounters, SchedulerNote, StarsLog,
                    TaskTrack, TensorInfo, TimedCounters>();
}

std::vector<const Folder*> FoldersOf(const CaptureFiles& files) {
  std::vector<const Folder*> folders = {&files.host};
  for (const auto& [id, device] : files.devices) folders.push_back(&device);
  return folders;
}

}  // namespace

std::vector<std::string_view> RawFamilies() {
  std::vector<std::string_view> families;
  for (const auto& [family, lister] : Listers()) families.push_back(family);
  return families;
}

absl::Status ForEachRawRecord(const CaptureFiles& files, std::string_view family,
                              Problems& problems, const VisitRecord& visit) {
  const Lister list = Listers()[family];
  if (list == nullptr) {
    return absl::InvalidArgumentError(fmt::format("there is no family `{}`; choose from {}, {}",
                                                  family, kFusionFamily,
                                                  fmt::join(RawFamilies(), ", ")));
  }
  Names names;
  Problems of_other_families;
  Dictionaries dictionaries(names, of_other_families);
  absl::Status status = dictionaries.Load(files.host);
  FieldList fields(dictionaries, names);
  for (const Folder* folder : FoldersOf(files)) {
    status.Update(list({*folder, family, fields, problems, visit}));
  }
  return status;
}

std::vector<std::string> UndecodedFamilies(const CaptureFiles& files) {
  const auto decoded = Listers();
  std::set<std::string> undecoded;
  for (const Folder* folder : FoldersOf(files)) {
    for (const auto& [family, slices] : folder->families) {
      if (family != kFusionFamily && !decoded.contains(family)) undecoded.insert(family);
    }
  }
  return {undecoded.begin(), undecoded.end()};
}

}  // namespace opblame::parser::msprof

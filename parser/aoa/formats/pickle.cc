#include "parser/aoa/formats/pickle.h"

#include <algorithm>
#include <span>

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

namespace opblame::parser::aoa {
namespace {

using Id = Pickle::Id;
using Kind = Pickle::Kind;

// Named as in Python's `pickletools`.
enum Opcode : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kPop = '0',
  kPopMark = '1',
  kBinBytes = 'B',
  kShortBinBytes = 'C',
  kBinFloat = 'G',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kNoneObject = 'N',
  kReduce = 'R',
  kBinString = 'T',
  kShortBinString = 'U',
  kBinUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kNewObj = 0x81,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8A,
  kShortBinUnicode = 0x8C,
  kBinUnicode8 = 0x8D,
  kBinBytes8 = 0x8E,
  kEmptySet = 0x8F,
  kAddItems = 0x90,
  kFrozenSet = 0x91,
  kNewObjEx = 0x92,
  kStackGlobal = 0x93,
  kMemoize = 0x94,
  kFrame = 0x95,
  kByteArray8 = 0x96,
};

// Python's stack machine. A step that lacks what it needs sets `problem_`, and does no harm.
class Machine {
 public:
  explicit Machine(std::string_view bytes) : size_(bytes.size()), rest_(bytes) {}

  absl::StatusOr<Pickle> Run() {
    while (true) {
      const size_t offset = size_ - rest_.size();
      const auto opcode = static_cast<Opcode>(Unsigned(1));
      if (opcode == kStop) {
        pickle_.root = Pop();
      } else if (problem_.empty() && !PushScalar(opcode) && !Combine(opcode) && !Manage(opcode)) {
        problem_ = fmt::format("pickle opcode {:#04x} is not plain data", static_cast<int>(opcode));
      }
      if (!problem_.empty())
        return absl::InvalidArgumentError(fmt::format("byte {}: {}", offset, problem_));
      if (opcode == kStop) return std::move(pickle_);
    }
  }

 private:
  bool PushScalar(Opcode opcode) {
    switch (opcode) {
      case kNoneObject:
        stack_.push_back(0);
        break;
      case kNewTrue:
      case kNewFalse:
        PushInteger(opcode == kNewTrue ? 1 : 0);
        break;
      case kBinInt1:
        PushInteger(static_cast<int64_t>(Unsigned(1)));
        break;
      case kBinInt2:
        PushInteger(static_cast<int64_t>(Unsigned(2)));
        break;
      case kBinInt:
        PushSigned(4);
        break;
      case kLong1:
        PushSigned(Unsigned(1));
        break;
      case kBinFloat:
        Bytes(8);
        Push({});
        break;
      case kGlobal:
        SkipLine();
        SkipLine();
        Push({});
        break;
      case kShortBinUnicode:
      case kShortBinBytes:
      case kShortBinString:
        PushText(1);
        break;
      case kBinUnicode:
      case kBinBytes:
      case kBinString:
        PushText(4);
        break;
      case kBinUnicode8:
      case kBinBytes8:
      case kByteArray8:
        PushText(8);
        break;
      default:
        return false;
    }
    return true;
  }

  bool Combine(Opcode opcode) {
    switch (opcode) {
      case kEmptyList:
      case kEmptyTuple:
      case kEmptySet:
        Push({Kind::kList});
        break;
      case kEmptyDict:
        Push({Kind::kDict});
        break;
      case kTuple1:
      case kTuple2:
      case kTuple3:
        Push({.kind = Kind::kList, .items = PopMany(opcode - kTuple1 + 1)});
        break;
      case kTuple:
      case kFrozenSet:
        Push({.kind = Kind::kList, .items = PopToMark()});
        break;
      case kAppend:
        Extend(PopMany(1));
        break;
      case kSetItem:
        Extend(PopMany(2));
        break;
      case kAppends:
      case kSetItems:
      case kAddItems:
        Extend(PopToMark());
        break;
      case kStackGlobal:
        PopMany(2);
        Push({});
        break;
      case kNewObjEx:
        Pop();
        [[fallthrough]];
      case kReduce:
      case kNewObj:
        Push({.kind = Kind::kDict, .arguments = PopMany(2)[1]});
        break;
      case kBuild: {
        const Id state = Pop();
        Top().state = state;
        break;
      }
      default:
        return false;
    }
    return true;
  }

  bool Manage(Opcode opcode) {
    switch (opcode) {
      case kProto:
        Bytes(1);
        break;
      case kFrame:
        Bytes(8);
        break;
      case kMark:
        marks_.push_back(stack_.size());
        break;
      case kPop:
        Pop();
        break;
      case kPopMark:
        PopToMark();
        break;
      case kMemoize:
        Remember(memo_.size());
        break;
      case kBinPut:
      case kLongBinPut:
        Remember(Unsigned(opcode == kBinPut ? 1 : 4));
        break;
      case kBinGet:
      case kLongBinGet:
        Recall(Unsigned(opcode == kBinGet ? 1 : 4));
        break;
      default:
        return false;
    }
    return true;
  }

  std::string_view Bytes(uint64_t count) {
    if (count > rest_.size()) problem_ = "the pickle is cut short";
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  void SkipLine() { Bytes(std::min(rest_.find('\n'), rest_.size()) + 1); }

  uint64_t Unsigned(size_t size) { return LittleEndian(Bytes(size)); }

  void Push(Pickle::Object object) {
    stack_.push_back(pickle_.objects.size());
    pickle_.objects.push_back(std::move(object));
  }
  void PushInteger(int64_t value) { Push({.kind = Kind::kInteger, .integer = value}); }
  void PushText(size_t length_size) {
    Push({.kind = Kind::kText, .text = Bytes(Unsigned(length_size))});
  }

  void PushSigned(size_t size) {
    const uint64_t bits = Unsigned(size);
    if (size > sizeof bits) return Push({});
    const size_t unused = 8 * (sizeof bits - size) % 64;
    PushInteger(static_cast<int64_t>(bits << unused) >> unused);
  }

  std::vector<Id> PopMany(size_t count) {
    if (count > stack_.size()) {
      problem_ = "the pickle's stack is empty";
      stack_.resize(count);
    }
    const std::span<const Id> top = std::span(stack_).last(count);
    std::vector<Id> ids(top.begin(), top.end());
    stack_.resize(stack_.size() - count);
    return ids;
  }
  Id Pop() { return PopMany(1)[0]; }

  std::vector<Id> PopToMark() {
    if (marks_.empty() || marks_.back() > stack_.size()) {
      problem_ = "the pickle lacks a mark";
      return {};
    }
    const size_t mark = marks_.back();
    marks_.pop_back();
    return PopMany(stack_.size() - mark);
  }

  Id TopId() { return stack_.emplace_back(Pop()); }
  Pickle::Object& Top() { return pickle_.objects[TopId()]; }

  void Extend(const std::vector<Id>& ids) {
    std::vector<Id>& items = Top().items;
    items.insert(items.end(), ids.begin(), ids.end());
  }

  void Remember(uint64_t key) { memo_[key] = TopId(); }
  void Recall(uint64_t key) {
    if (!memo_.contains(key)) problem_ = "the pickle refers to an object that it has not made";
    stack_.push_back(memo_[key]);
  }

  size_t size_;
  std::string_view rest_;
  Pickle pickle_;
  std::vector<Id> stack_;
  std::vector<size_t> marks_;
  absl::flat_hash_map<uint64_t, Id> memo_;
  std::string problem_;
};

}  // namespace

absl::StatusOr<Pickle> Pickle::Decode(std::string_view bytes) { return Machine(bytes).Run(); }

const Pickle::Object& Pickle::Get(const Object& object, std::string_view key) const {
  const Object& state = objects[object.state];
  // A class with `__slots__` has a pair of dicts for its state.
  const bool has_slots = state.kind == Kind::kList && state.items.size() == 2;
  for (const Object* dict : {&object, has_slots ? &objects[state.items[1]] : &state}) {
    constexpr size_t kMaxFields = 64;  // One object may be asked about a million times.
    const size_t end = dict->kind == Kind::kDict ? std::min(dict->items.size(), 2 * kMaxFields) : 0;
    for (size_t i = 0; i + 1 < end; i += 2) {
      if (objects[dict->items[i]].text == key) return objects[dict->items[i + 1]];
    }
  }
  return objects[0];
}

uint64_t LittleEndian(std::string_view bytes) {
  uint64_t number = 0;
  for (size_t i = std::min(bytes.size(), sizeof number); i-- > 0;) {
    number = number << 8 | static_cast<uint8_t>(bytes[i]);
  }
  return number;
}

}  // namespace opblame::parser::aoa

// Reading JSON that has the same form as JSON read before, several times faster than by parsing it.
//
// A profiler prints each kind of event from one template. So an event is the same bytes as an
// earlier one, but for its values: comparing those bytes stands in for reading its keys.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace opblame::parser::json {

class Templates {
 public:
  struct Value {
    std::string_view text;              // As Cursor::Loose() gave it.
    std::string_view* field = nullptr;  // Where a match puts it, if anywhere.
    bool is_constant = false;           // Then it is part of the template.
  };

  // A match sets each of these, to an empty view if it has no value for it.
  explicit Templates(std::vector<std::string_view*> fields);
  Templates(const Templates&) = delete;

  // `object` is undamaged, and `values` lie in it, in order. Past a limit, nothing is learnt.
  void Learn(std::string_view object, std::span<const Value> values);

  // The size of the object at the start of `text`, if it fits a template. Otherwise 0, and the
  // fields may hold anything. Nothing fits near the end of `text`, or on a processor without AVX2.
  size_t Match(std::string_view text);

 private:
  static constexpr size_t kBlockBytes = 32;

  enum class Hole : uint8_t { kBare, kString, kArray, kObject, kNone, kEnd };
  using Constants = std::vector<std::pair<std::string_view*, std::string_view>>;

  // Some fixed bytes, and what follows them. Templates that start alike share their first pieces.
  struct alignas(kBlockBytes) Piece {
    std::array<char, kBlockBytes> bytes{};
    uint8_t size = 0;
    Hole hole = Hole::kNone;
    uint8_t usual_size = 1;  // Of a bare value.
    uint16_t constants = 0;  // For an end, their index.
    std::string_view* field = nullptr;
    Piece* next = nullptr;
    Piece* alternative = nullptr;
  };

  Piece* Append(Piece*& choices, std::string_view bytes, Hole hole, std::string_view* field);
  Constants ConstantsOf(std::span<const Value> values);
  static const char* EndOfHole(Piece& piece, const char* start, const char* last);
  size_t MatchByVectors(std::string_view text);

  const std::vector<std::string_view*> fields_;
  const bool is_supported_;
  std::string_view unwanted_;
  std::deque<Piece> pieces_;
  Piece* first_ = nullptr;
  std::vector<Constants> constants_ = {{}};
  std::deque<std::string> texts_;  // Of constants.
  uint16_t in_fields_ = 0;         // The constants that the fields hold.
};

}  // namespace opblame::parser::json

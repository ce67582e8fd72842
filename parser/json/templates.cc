#include "parser/json/templates.h"

#include <algorithm>
#include <bit>
#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace opblame::parser::json {
namespace {

// Real traces need a few hundred pieces, and a dozen alternatives.
constexpr size_t kMaxPieces = 16384;
constexpr size_t kMaxAlternatives = 64;

#if defined(__x86_64__)

#define OPBLAME_AVX2 [[gnu::target("avx2,bmi,bmi2,popcnt,pclmul")]]

bool HasVectors() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
         __builtin_cpu_supports("pclmul");
}

// NOLINTBEGIN(portability-simd-intrinsics)
OPBLAME_AVX2 inline __m256i BlockAt(const char* bytes) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes));
}
OPBLAME_AVX2 inline __m256i Equal(__m256i a, __m256i b) { return _mm256_cmpeq_epi8(a, b); }
OPBLAME_AVX2 inline __m256i Equal(__m256i block, char byte) {
  return Equal(block, _mm256_set1_epi8(byte));
}
OPBLAME_AVX2 inline uint32_t BitsOf(__m256i matches) { return _mm256_movemask_epi8(matches); }
OPBLAME_AVX2 inline __m256i Within(__m256i block, char first, char last) {
  const __m256i shifted = _mm256_add_epi8(block, _mm256_set1_epi8(static_cast<char>(127 - last)));
  return _mm256_cmpgt_epi8(shifted, _mm256_set1_epi8(static_cast<char>(126 - (last - first))));
}
// Square brackets become braces.
OPBLAME_AVX2 inline __m256i AsBraces(__m256i block) { return block | _mm256_set1_epi8(0x20); }

// These return the end of the value at `next`, or null. They read no block that starts past `last`.

// `usual_size` is that of the last value in this place, which ids and times mostly keep. Going on
// from it, the processor need not wait for the comparisons.
OPBLAME_AVX2 inline const char* EndOfBare(const char* next, uint8_t& usual_size) {
  const __m256i block = BlockAt(next);
  // Numbers, and words in small letters. No bracket or colon lies in either range.
  const uint32_t goes_on = BitsOf(Within(block, '-', '9') | Within(block, 'a', 'z'));
  const uint32_t usual = 1U << usual_size;
  if (((goes_on + 1) & (2 * usual - 1)) == usual) [[likely]]
    return next + usual_size;
  const int size = std::countr_one(goes_on);
  if (size == 0 || size == 32) return nullptr;
  usual_size = size;
  return next + size;
}

OPBLAME_AVX2 inline const char* EndOfString(const char* next, const char* last) {
  while (next <= last) {
    const __m256i block = BlockAt(next);
    const uint32_t stops = BitsOf(Equal(block, '"') | Equal(block, '\\'));
    next += _tzcnt_u32(stops);
    if (stops == 0) continue;
    if (*next == '"') return next;
    next += 2;
  }
  return nullptr;
}

OPBLAME_AVX2 inline const char* EndOfNested(const char* next, const char* last) {
  int depth = 0;
  for (uint32_t open_string = 0; next <= last; next += 32) {
    const __m256i block = BlockAt(next);
    // Multiplying by all ones, without carries, sets the bits between each pair of quotes.
    const __m128i quotes = _mm_cvtsi32_si128(static_cast<int>(BitsOf(Equal(block, '"'))));
    const uint32_t quoted =
        _mm_cvtsi128_si32(_mm_clmulepi64_si128(quotes, _mm_set1_epi8(-1), 0)) ^ open_string;
    const uint32_t escapes = BitsOf(Equal(block, '\\'));
    const uint32_t opens = BitsOf(Equal(AsBraces(block), '{')) & ~quoted;
    for (uint32_t closes = BitsOf(Equal(AsBraces(block), '}')) & ~quoted; closes != 0;
         closes &= closes - 1) {
      const uint32_t passed = _blsmsk_u32(closes);
      if (--depth + std::popcount(opens & passed) == 0)
        return (escapes & passed) == 0 ? next + _tzcnt_u32(closes) + 1 : nullptr;
    }
    if (escapes != 0) return nullptr;
    depth += std::popcount(opens);
    open_string = -(quoted >> 31);
  }
  return nullptr;
}
// NOLINTEND(portability-simd-intrinsics)

#else

bool HasVectors() { return false; }

#endif

}  // namespace

Templates::Templates(std::vector<std::string_view*> fields)
    : fields_(std::move(fields)), is_supported_(HasVectors()) {}

Templates::Piece* Templates::Append(Piece*& choices, std::string_view bytes, Hole hole,
                                    std::string_view* field) {
  if (bytes.size() > kBlockBytes) {
    Piece* start = Append(choices, bytes.substr(0, kBlockBytes), Hole::kNone, nullptr);
    return start == nullptr ? nullptr : Append(start->next, bytes.substr(kBlockBytes), hole, field);
  }
  size_t count = 0;
  for (Piece* known = choices; known != nullptr; known = known->alternative, ++count) {
    if (known->hole == hole && std::string_view(known->bytes.data(), known->size) == bytes)
      return known;
  }
  if (count == kMaxAlternatives || pieces_.size() == kMaxPieces) return nullptr;
  Piece& piece = pieces_.emplace_back(Piece{.size = static_cast<uint8_t>(bytes.size()),
                                            .hole = hole,
                                            .field = field == nullptr ? &unwanted_ : field,
                                            .alternative = choices});
  bytes.copy(piece.bytes.data(), bytes.size());
  return choices = &piece;
}

Templates::Constants Templates::ConstantsOf(std::span<const Value> values) {
  Constants constants;
  for (std::string_view* field : fields_) {
    const auto last = std::find_if(values.rbegin(), values.rend(),
                                   [&](const Value& value) { return value.field == field; });
    if (last == values.rend()) {
      constants.emplace_back(field, std::string_view());
    } else if (last->is_constant) {
      constants.emplace_back(field, texts_.emplace_back(last->text));
    }
  }
  return constants;
}

void Templates::Learn(std::string_view object, std::span<const Value> values) {
  constexpr ptrdiff_t kMaxFixedBytes = 1024;
  if (!is_supported_) return;
  Piece** choices = &first_;
  const char* fixed = object.data();
  const auto append = [&](const char* end, Hole hole, std::string_view* field) {
    return end - fixed > kMaxFixedBytes ? nullptr : Append(*choices, {fixed, end}, hole, field);
  };
  for (const Value& value : values) {
    if (value.is_constant) continue;
    const char* start = value.text.data();
    const Hole hole = start[-1] == '"' ? Hole::kString
                      : *start == '['  ? Hole::kArray
                      : *start == '{'  ? Hole::kObject
                                       : Hole::kBare;
    Piece* piece = append(start, hole, value.field);
    if (piece == nullptr) return;
    choices = &piece->next;
    fixed = start + value.text.size();
  }
  Piece* end = append(object.data() + object.size(), Hole::kEnd, nullptr);
  if (end == nullptr || end->constants != 0) return;
  end->constants = constants_.size();
  constants_.push_back(ConstantsOf(values));
}

#if defined(__x86_64__)

OPBLAME_AVX2 inline const char* Templates::EndOfHole(Piece& piece, const char* start,
                                                     const char* last) {
  if (piece.hole == Hole::kBare) return EndOfBare(start, piece.usual_size);
  if (piece.hole == Hole::kString) return EndOfString(start, last);
  if (piece.hole >= Hole::kNone) return start;
  return *start == (piece.hole == Hole::kArray ? '[' : '{') ? EndOfNested(start, last) : nullptr;
}

OPBLAME_AVX2 size_t Templates::MatchByVectors(std::string_view text) {
  if (text.size() < 2 * kBlockBytes) return 0;
  const char* next = text.data();
  const char* last = next + text.size() - 2 * kBlockBytes;  // Room for a piece and a bare value.
  for (Piece** choices = &first_; next <= last;) {
    const __m256i block = BlockAt(next);
    Piece* piece = *choices;
    const char* end = nullptr;
    for (Piece* previous = nullptr;; previous = std::exchange(piece, piece->alternative)) {
      if (piece == nullptr) return 0;
      if (_bzhi_u32(~BitsOf(Equal(block, BlockAt(piece->bytes.data()))), piece->size) != 0)
        continue;
      const char* start = next + piece->size;
      end = EndOfHole(*piece, start, last);
      if (end == nullptr) continue;
      *piece->field = {start, end};
      // Events of one kind come together.
      if (previous != nullptr) {
        previous->alternative = piece->alternative;
        piece->alternative = std::exchange(*choices, piece);
      }
      break;
    }
    next = end;
    choices = &piece->next;
    if (piece->hole != Hole::kEnd) continue;
    if (std::exchange(in_fields_, piece->constants) != piece->constants) {
      for (const auto& [field, constant] : constants_[in_fields_]) *field = constant;
    }
    return next - text.data();
  }
  return 0;
}

#else

size_t Templates::MatchByVectors(std::string_view) { return 0; }

#endif

size_t Templates::Match(std::string_view text) {
  const size_t size = is_supported_ ? MatchByVectors(text) : 0;
  if (size == 0) in_fields_ = 0;
  return size;
}

}  // namespace opblame::parser::json

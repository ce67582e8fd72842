#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "parser/aoa/formats/formats.h"
#include "parser/io/text.h"

namespace opblame::parser::aoa {
namespace {

enum Column : uint8_t { kName, kShape, kDtype, kShards };
constexpr std::array<std::string_view, 4> kHeadings = {"name", "shape", "dtype", "shards"};

// `text` without the pair of characters around it, if it has one of `pairs`.
std::string_view Unwrap(std::string_view text, std::initializer_list<std::string_view> pairs) {
  for (const std::string_view pair : pairs) {
    if (text.size() >= 2 && text.front() == pair[0] && text.back() == pair[1]) {
      return Trim(text.substr(1, text.size() - 2));
    }
  }
  return text;
}

// Removes what precedes the next `separator` from `text`, and returns it trimmed.
std::string_view Take(std::string_view& text, char separator) {
  const std::string_view item = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(item.size() + 1, text.size()));
  return Trim(item);
}

// Python's `(8,)` and `[8, 4]` are welcome too.
bool ParseShape(std::string_view text, std::vector<int64_t>& shape) {
  shape.clear();
  for (text = Unwrap(text, {"[]", "()"}); !text.empty();) {
    const std::optional<int64_t> extent = ParseNumber<int64_t>(Take(text, ','));
    if (!extent) return false;
    shape.push_back(*extent);
  }
  return true;
}

class TsvReader {
 public:
  explicit TsvReader(Inventory& inventory) : inventory_(inventory) {}

  absl::Status ReadLine(std::string_view line) {
    // Spreadsheets quote a field that has a comma.
    for (fields_.clear(); !line.empty();) fields_.push_back(Unwrap(Take(line, '\t'), {"\"\""}));
    if (std::ranges::all_of(fields_, &std::string_view::empty) || fields_[0].starts_with('#')) {
      return absl::OkStatus();
    }
    const bool has_shape = ParseShape(Field(kShape), shape_);
    if (!has_shape && ReadHeadings()) return absl::OkStatus();
    if (Field(kDtype).empty()) {
      return absl::InvalidArgumentError("expected a name, a shape and a dtype, parted by tabs");
    }
    if (!has_shape) return Complaint(kShape, "a shape such as `4096,128`");
    if (!absl::ascii_isalpha(Field(kDtype)[0]))
      return Complaint(kDtype, "a dtype such as `bfloat16`");
    const uint32_t shards =
        Field(kShards).empty() ? 1 : ParseNumber<uint32_t>(Field(kShards)).value_or(0);
    if (shards == 0) return Complaint(kShards, "a number of shards");
    return inventory_.Add({Field(kName), shape_, Field(kDtype), shards});
  }

 private:
  std::string_view Field(Column column) const {
    return places_[column] < fields_.size() ? fields_[places_[column]] : "";
  }

  absl::Status Complaint(Column column, std::string_view expected) const {
    return absl::InvalidArgumentError(
        fmt::format("{:?} in column {} is not {}", Field(column), places_[column] + 1, expected));
  }

  // Takes the order of the columns from the line, if it names them.
  bool ReadHeadings() {
    std::array<size_t, kHeadings.size()> places;
    places.fill(SIZE_MAX);
    for (size_t place = 0; place < fields_.size(); ++place) {
      const auto heading =
          std::ranges::find(kHeadings, absl::AsciiStrToLower(std::string(fields_[place])));
      if (heading != kHeadings.end()) places[heading - kHeadings.begin()] = place;
    }
    if (places[kShape] == SIZE_MAX || places[kDtype] == SIZE_MAX) return false;
    if (places[kName] == SIZE_MAX) places[kName] = 0;
    places_ = places;
    return true;
  }

  Inventory& inventory_;
  std::array<size_t, kHeadings.size()> places_ = {kName, kShape, kDtype, kShards};
  std::vector<std::string_view> fields_;
  std::vector<int64_t> shape_;
};

}  // namespace

absl::Status AddTsv(std::string_view file, std::string_view text, Inventory& inventory) {
  // Names are long, so this is about enough, and costs little for a file of blank lines.
  inventory.Reserve(text.size() / 64);
  TsvReader reader(inventory);
  for (size_t number = 1; !text.empty(); ++number) {
    if (const absl::Status status = reader.ReadLine(TakeLine(text)); !status.ok()) {
      return absl::InvalidArgumentError(
          fmt::format("{}:{}: {}", file, number, std::string(status.message())));
    }
  }
  return absl::OkStatus();
}

}  // namespace opblame::parser::aoa

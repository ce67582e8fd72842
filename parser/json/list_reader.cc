#include "parser/json/list_reader.h"

#include <algorithm>
#include <string>

#include "parser/io/window.h"
#include "parser/json/lanes.h"

namespace opblame::parser::json {
namespace {

// An element longer than this is taken to have lost a quote or a bracket.
constexpr size_t kMaxElementBytes = size_t{64} << 20;
// Such an element is scanned to that length in vain, and so could be each object within it. So the
// scanning that fails may be only so many times the bytes that have been passed.
constexpr uint64_t kMaxWasteFactor = 16;
// Before lanes start, and whenever they have stopped. Below it they cost more than they save.
constexpr uint64_t kBytesReadAlone = 2 << 20;

class Scanner {
 public:
  Scanner(const File& file, const ListReader& reader, Problems& problems)
      : window_(Window::OfText(file)), reader_(reader), problems_(problems) {}

  absl::Status Run() {
    const bool whole = Take('[') ? ReadElements(reader_.may_stay_open) : Take('{') && ReadMembers();
    if (!whole && ran_out_) {
      problems_.Add("cut_off", window_.place(), "the JSON ends early; what came before is kept");
    } else if (!whole || Peek() != 0) {
      problems_.Add("bad_json", window_.place(), "this is not JSON; the rest of the file is lost");
    }
    return window_.Finish(problems_);
  }

 private:
  // Runs `read` on ever more of the file until it has enough, and consumes what it read.
  template <typename Read>
  bool Attempt(Read read, size_t max_bytes = SIZE_MAX) {
    while (true) {
      const std::string_view bytes = window_.bytes().substr(0, max_bytes);
      Cursor json(bytes);
      read(json);
      ran_out_ = json.ran_out();
      if (ran_out_ && bytes.size() < max_bytes && window_.Extend()) continue;
      if (json.ok() && json.met_damage()) problems_.Add("bad_json", window_.place(), kBadMember);
      if (json.ok()) window_.Consume(json.position());
      if (!json.ok()) wasted_bytes_ += ran_out_ ? bytes.size() : json.position();
      return json.ok();
    }
  }

  // 0 at the end of the file.
  char Peek() {
    const std::string_view held = window_.bytes();
    if (!held.empty() && static_cast<uint8_t>(held[0]) > ' ') {
      ran_out_ = false;
      return held[0];
    }
    char next = 0;
    Attempt([&](Cursor& json) { next = json.Peek(); });
    return next;
  }

  bool Take(char punctuation) {
    if (Peek() != punctuation) return false;
    window_.Consume(1);
    return true;
  }

  bool ReadMembers() {
    while (!Take('}')) {
      std::string key;
      if (!Attempt([&](Cursor& json) { key = json.Key(); })) return false;
      if (key == reader_.key && Take('[') ? !ReadElements(false) : !ReadMember(key)) return false;
      Take(',');
    }
    return true;
  }

  bool ReadMember(std::string_view key) {
    Peek();
    return Attempt([&](Cursor& json) {
      if (reader_.on_member) reader_.on_member(key, json);
      if (json.position() == 0) json.Loose();
    });
  }

  bool ReadElements(bool may_stay_open) {
    for (char next = Peek(); next != 0; next = Peek()) {
      if (next == ',' || next == ']') {
        window_.Consume(1);
        if (next == ']') return true;
        continue;
      }
      if (first_key_.empty()) first_key_ = FirstKey();
      const Place place = window_.place();
      if (reader_.lane_count > 1 && *place.offset >= lanes_start_) {
        ReadInLanes(window_, reader_, problems_);
        lanes_start_ = *window_.place().offset + reader_.lane_count * kBytesReadAlone;
        continue;
      }
      if (Attempt([&](Cursor& json) { reader_.on_element(json, place); }, ElementLimit())) {
        continue;
      }
      const bool ran_out = ran_out_;
      const bool resumed = SkipToNextObject();
      if (resumed || !ran_out) problems_.Add("bad_json", place, "an element is not JSON");
      ran_out_ = ran_out;
      if (!resumed) return false;
    }
    return may_stay_open && ran_out_;
  }

  size_t ElementLimit() const {
    const uint64_t allowed = 2 * kMaxElementBytes + kMaxWasteFactor * *window_.place().offset;
    return std::min<uint64_t>(allowed - std::min(wasted_bytes_, allowed), kMaxElementBytes);
  }

  // Of the object at the start of the window. Empty if there is none.
  std::string_view FirstKey() {
    window_.Require(256);
    Cursor json(window_.bytes());
    return json.Take('{') ? json.Key() : std::string_view();
  }

  bool SkipToNextObject() {
    do {
      window_.Consume(1);
      while (window_.bytes().find('{') == std::string_view::npos) {
        window_.Consume(window_.bytes().size());
        if (!window_.Extend()) return false;
      }
      window_.Consume(window_.bytes().find('{'));
    } while (!first_key_.empty() && FirstKey() != first_key_);
    return true;
  }

  Window window_;
  const ListReader& reader_;
  Problems& problems_;
  bool ran_out_ = false;
  uint64_t wasted_bytes_ = 0;
  uint64_t lanes_start_ = kBytesReadAlone;
  std::string first_key_;  // Of the first element.
};

}  // namespace

absl::Status ReadList(const File& file, const ListReader& reader, Problems& problems) {
  return Scanner(file, reader, problems).Run();
}

}  // namespace opblame::parser::json

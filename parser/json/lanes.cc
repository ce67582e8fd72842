// Threads take turns to read a piece, which each then parses from its own core's cache. A piece is
// cut where an element seems to end. That guess is proved when the piece before it parses to its
// very end, and nothing is handed on until then.
#include "parser/json/lanes.h"

#include <condition_variable>
#include <future>
#include <mutex>
#include <string>
#include <vector>

#include <absl/cleanup/cleanup.h>

namespace opblame::parser::json {
namespace {

// With what is made of it, a piece fits the second-level cache.
constexpr size_t kPieceBytes = 256 << 10;

// The end of the last object that a comma and another object seem to follow, or else 0.
size_t LastEndIn(std::string_view text) {
  constexpr size_t kMaxGapBytes = 256;
  for (size_t end = text.rfind('}') + 1; end > 1; end = text.rfind('}', end - 2) + 1) {
    Cursor after(text.substr(end, kMaxGapBytes));
    if (after.Take(',') && after.Take('{') && after.Take('"')) return end;
  }
  return 0;
}

// Returns the bytes that it passed.
size_t ReadPiece(std::string_view text, Place start, ListReader::Lane& lane, Problems& problems) {
  for (size_t done = 0;;) {
    while (done < text.size() && (text[done] == ',' || static_cast<uint8_t>(text[done]) <= ' '))
      ++done;
    if (done == text.size() || text[done] != '{') return done;
    const Place place = {start.file, *start.offset + done};
    Cursor json(text.substr(done));
    lane.Read(json, place, problems);
    if (!json.ok()) return done;
    if (json.met_damage()) problems.Add("bad_json", place, kBadMember);
    done += json.position();
  }
}

class Relay {
 public:
  Relay(Window& window, Problems& problems) : window_(window), problems_(problems) {}

  void Run(ListReader::Lane& lane) {
    // If memory runs out, the others must not wait for this thread's turn.
    absl::Cleanup on_throw = [&] { Abandon(); };
    std::string buffer;
    while (RunPiece(lane, buffer)) {
    }
    std::move(on_throw).Cancel();
  }

  // Call it when all have stopped.
  void Finish() { window_.PutBack(unread_); }

 private:
  bool RunPiece(ListReader::Lane& lane, std::string& buffer) {
    std::unique_lock reading(reading_);
    const uint64_t turn = piece_count_++;
    const Place start = window_.place();
    std::string_view text = window_.Take(kPieceBytes, buffer);
    const size_t size = LastEndIn(text);
    window_.PutBack(text.substr(size));
    reading.unlock();

    text = text.substr(0, size);
    Problems problems;
    const size_t done = ReadPiece(text, start, lane, problems);

    std::unique_lock flushing(flushing_);
    turn_changed_.wait(flushing, [&] { return turn_ == turn || is_abandoned_; });
    if (is_stopped_) {
      unread_ += text;
    } else {
      lane.Flush();
      problems_.Merge(problems);
      unread_ = text.substr(done);
      is_stopped_ = done < size || size == 0;
    }
    ++turn_;
    turn_changed_.notify_all();
    return !is_stopped_;
  }

  void Abandon() {
    const std::lock_guard flushing(flushing_);
    is_abandoned_ = is_stopped_ = true;
    turn_changed_.notify_all();
  }

  std::mutex reading_;
  Window& window_;
  uint64_t piece_count_ = 0;

  std::mutex flushing_;
  std::condition_variable turn_changed_;
  Problems& problems_;
  uint64_t turn_ = 0;
  bool is_stopped_ = false;
  bool is_abandoned_ = false;
  std::string unread_;
};

}  // namespace

void ReadInLanes(Window& window, const ListReader& reader, Problems& problems) {
  Relay relay(window, problems);
  const auto run = [&] { relay.Run(*reader.new_lane()); };
  std::vector<std::future<void>> others;
  for (size_t i = 1; i < reader.lane_count; ++i)
    others.push_back(std::async(std::launch::async | std::launch::deferred, run));
  run();
  for (std::future<void>& other : others) other.get();
  relay.Finish();
}

}  // namespace opblame::parser::json

// Streaming the one long array that makes up most of a JSON file.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include <absl/status/status.h>

#include "parser/io/file.h"
#include "parser/io/problems.h"
#include "parser/json/cursor.h"

namespace opblame::parser::json {

// A value that runs past the end of the buffer is read again once more of it is there. So a
// callback must keep nothing unless the cursor is still ok() when the value has been consumed.
struct ListReader {
  // The array is the file's top value, or this member of it.
  std::string_view key;
  // Must consume the element. `place` is where it starts.
  std::function<void(Cursor& json, Place place)> on_element;
  // Optional. May consume the value of another member of the top object.
  std::function<void(std::string_view key, Cursor& json)> on_member;
  // Whether an array that is the top value needs no closing bracket, as in a trace.
  bool may_stay_open = false;

  // One thread's reader of elements, in place of `on_element`.
  class Lane {
   public:
    virtual ~Lane() = default;
    // Must consume the element, and only hold what it makes of it. Its text lasts until Flush().
    virtual void Read(Cursor& json, Place place, Problems& problems) = 0;
    // Hands on what it holds. Lanes do so one at a time, in the order of the file.
    virtual void Flush() = 0;
  };
  // With more than one, most of a long array is read by that many threads.
  size_t lane_count = 1;
  std::function<std::unique_ptr<Lane>()> new_lane;
};

// Holds one element in memory at a time, or 256 KiB for each lane. A damaged element is counted
// as "bad_json", and reading goes on at the next object that starts like the first one. An early
// end is "cut_off". Fails only if the file cannot be read.
absl::Status ReadList(const File& file, const ListReader& reader, Problems& problems);

}  // namespace opblame::parser::json

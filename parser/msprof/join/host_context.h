#pragma once

#include "parser/msprof/capture.h"
#include "parser/msprof/decode/dictionaries.h"
#include "parser/msprof/decode/side_files.h"
#include "parser/msprof/join/tensor_lists.h"
#include "parser/msprof/layout.h"

namespace opblame::parser::msprof {

// One record can claim 65,535 subtasks, and each task of its call then launches them all. A real
// subtask leaves over a hundred bytes of records, so the capture's size says how many there can be.
class SubtaskAllowance {
 public:
  SubtaskAllowance(uint64_t capture_bytes, Problems& problems)
      : left_((1 << 18) + capture_bytes / 16), problems_(problems) {}

  // False, with a problem, if there cannot be so many more.
  bool Take(uint64_t count, Place place) {
    if (count > left_) {
      problems_.Add("too_many_subtasks", place,
                    "more subtasks are claimed than a capture of this size can have; these are "
                    "left out");
      return false;
    }
    left_ -= count;
    return true;
  }

 private:
  uint64_t left_;
  Problems& problems_;
};

// What every step on the host's side reads from, and writes to.
struct HostContext {
  const Folder& folder;
  const Clock& clock;
  Dictionaries& dictionaries;
  TensorLists& tensor_lists;
  SubtaskAllowance& subtasks;
  Capture& capture;
  bool wants_events;
};

}  // namespace opblame::parser::msprof

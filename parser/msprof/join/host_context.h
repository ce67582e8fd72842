#pragma once

#include "parser/msprof/capture.h"
#include "parser/msprof/decode/dictionaries.h"
#include "parser/msprof/decode/side_files.h"
#include "parser/msprof/join/tensor_lists.h"
#include "parser/msprof/layout.h"

namespace opblame::parser::msprof {

// What every step on the host's side reads from, and writes to.
struct HostContext {
  const Folder& folder;
  const Clock& clock;
  Dictionaries& dictionaries;
  TensorLists& tensor_lists;
  Capture& capture;
  bool wants_events;
};

}  // namespace opblame::parser::msprof

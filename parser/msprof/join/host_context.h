#pragma once

#include "parser/msprof/capture.h"
#include "parser/msprof/decode/dictionaries.h"
#include "parser/msprof/decode/side_files.h"
#include "parser/msprof/layout.h"

namespace opblame::parser::msprof {

// What every step on the host's side reads from, and writes to.
struct HostContext {
  const Folder& folder;
  const Clock& clock;
  Dictionaries& dictionaries;
  Capture& capture;
};

}  // namespace opblame::parser::msprof

// What all calls to a server share.
#pragma once

#include "service/store/store.h"

namespace opblame::server {

struct Backend {
  store::Store& store;
};

}  // namespace opblame::server

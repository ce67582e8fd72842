#pragma once

#include <optional>
#include <string_view>

#include <absl/status/status.h>

#include "opblame/v1/common.pb.h"
#include "printer/doc.h"

namespace opblame::cli {

// Standard output or standard error, whether or not a person is looking at it.
class Terminal {
 public:
  // `color` is "auto", "always" or "never".
  Terminal(int descriptor, std::string_view color, std::optional<int> width);

  const v1::RenderOptions& render_options() const { return render_options_; }
  bool is_interactive() const { return is_interactive_; }

  absl::Status Write(std::string_view bytes) const;

  // Ends it with a newline.
  absl::Status Print(const printer::Doc& doc) const;

 private:
  int descriptor_;
  bool is_interactive_;
  v1::RenderOptions render_options_;
};

}  // namespace opblame::cli

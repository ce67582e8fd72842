// The options that commands which blame have in common.
#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "opblame/v1/blame.pb.h"
#include "service/cli/command.h"

namespace opblame::cli {

class BlameOptions {
 public:
  // `default_by` completes "default: ".
  void Declare(Arguments& arguments, std::string_view default_by);
  void DeclareLibraries(Arguments& arguments);  // Without --by.
  void DeclarePeaks(Arguments& arguments);

  v1::BlameBy by() const;
  std::vector<std::string> Libraries() const;
  absl::StatusOr<v1::Peaks> Peaks() const;

  template <typename Request>
  void Fill(Request& request) const {
    request.set_by(by());
    for (std::string& name : Libraries()) request.add_libraries(std::move(name));
  }

 private:
  std::string by_;
  std::vector<std::string> libraries_;
  std::vector<std::string> peaks_;
};

}  // namespace opblame::cli

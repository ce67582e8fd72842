// Runs a target on some inputs, with any compiler and without libFuzzer: replay TARGET FILE...
#include <iostream>

#include "tests/fuzz/targets.h"

int main(int count, char** arguments) {
  const opblame::fuzz::Target& target = opblame::fuzz::TargetNamed(count > 1 ? arguments[1] : "");
  for (int i = 2; i < count; ++i) {
    std::cerr << arguments[i] << '\n';  // After a crash, the last one named is at fault.
    const auto file = opblame::parser::File::Open(arguments[i]);
    const absl::StatusOr<std::string> input = file.ok() ? file->ReadAll() : file.status();
    if (!input.ok()) {
      std::cerr << input.status() << '\n';
      return 2;
    }
    target.Run(*input);
  }
}

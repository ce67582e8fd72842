// libFuzzer's entry points: fuzzer --target=NAME [libFuzzer's options] CORPUS...
#include <cstdint>
#include <span>
#include <string_view>

#include "tests/fuzz/targets.h"

namespace {

const opblame::fuzz::Target* target = nullptr;

}  // namespace

// libFuzzer leaves alone the options that start with two hyphens.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  constexpr std::string_view kOption = "--target=";
  std::string_view name;
  for (const std::string_view argument : std::span(*arguments, *count)) {
    if (argument.starts_with(kOption)) name = argument.substr(kOption.size());
  }
  target = &opblame::fuzz::TargetNamed(name);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  target->Run({reinterpret_cast<const char*>(bytes), size});
  return 0;
}

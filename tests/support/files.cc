#include "tests/support/files.h"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace opblame::testing {

namespace fs = std::filesystem;

fs::path MakeScratchFolder() {
  const char* parent = std::getenv("TEST_TMPDIR");
  std::string pattern = (parent != nullptr ? parent : fs::temp_directory_path()) / "scratch.XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  return pattern;
}

void WriteBytes(const fs::path& path, std::string_view bytes) {
  fs::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  if (!(file << bytes << std::flush)) throw std::runtime_error("cannot write " + path.string());
}

std::string ReadBytes(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

fs::path SharedFolder() {
  const char* folder = std::getenv("OPBLAME_SHARED");
  return folder != nullptr ? folder : "";
}

}  // namespace opblame::testing

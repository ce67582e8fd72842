// Counts the fusions in each Ascend capture below a folder.
#include <iostream>

#include "parser/io/file.h"
#include "parser/msprof/layout.h"
#include "parser/msprof/reader.h"

int main(int argc, char** argv) {
  namespace parser = opblame::parser;
  const auto files = parser::ListFiles(argc > 1 ? argv[1] : ".");
  if (!files.ok()) {
    std::cerr << files.status() << '\n';
    return 1;
  }
  for (const parser::msprof::CaptureFiles& found : parser::msprof::FindCaptures(*files)) {
    const auto capture = parser::msprof::ReadCapture(found);
    if (!capture.ok()) {
      std::cerr << capture.status() << '\n';
      return 1;
    }
    std::cout << capture->fusions.size() << " fusions\n";
  }
}

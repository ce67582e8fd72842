// Source code with its cost in the margin.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "opblame/v1/blame.pb.h"
#include "printer/doc.h"

namespace opblame::views {

// A source file as the caller found it.
struct SourceFile {
  std::string path;
  std::vector<std::string> lines;
  bool has_changed = false;  // It no longer has the lines that were compiled, so `lines` is empty.
};

// By the path that the compiler recorded.
using SourceFiles = std::map<std::string, SourceFile>;

// "1.28 ms", with "~" in front if some of it is a share of a kernel.
std::string Estimate(const v1::BlameEntry& entry);

// The entries of a blame by line: costliest file first, and each in its own order. A line of a file
// that is not in `files` shows the text that the compiler recorded, if any.
printer::Doc AnnotatedSource(const v1::BlameResponse& response, const SourceFiles& files,
                             int width);

}  // namespace opblame::views

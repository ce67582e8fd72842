// Lays a document out at a width, and writes it as plain text, ANSI or HTML.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "printer/doc.h"

namespace opblame::printer {

// Taking the escape sequences or the tags out of the other two gives the plain text. No style
// spans a newline, so output may be cut between any two lines.
enum class Format : uint8_t {
  kPlain,
  kAnsi,
  kHtml,  // For the inside of a <pre>. See StyleSheet() in style.h.
};

// A width at which every group that can be flat is.
constexpr int kUnlimitedWidth = std::numeric_limits<int>::max();

struct RenderOptions {
  // In terminal columns. Text is never split, so a long word may overhang.
  int width = 80;
  Format format = Format::kPlain;
  // Whether a newline removes the spaces and tabs before it. TVM's printer keeps them.
  bool trim_lines = true;
};

// Takes time linear in the document and the output. No newline is added at the end.
//
//   Render(Group({"f(x,", Line(), "y)"}), {.width = 6}) == "f(x,\ny)"
std::string Render(const Doc& doc, const RenderOptions& options = {});

// Takes output in order, in chunks of whole UTF-8 characters. An error stops the rendering, which
// returns it.
using Sink = std::function<absl::Status(std::string_view chunk)>;

// A sink that appends to `text`, which must outlive it.
Sink AppendTo(std::string& text);

// Bounds on one rendering. Small input can ask for a great deal: sixty documents that each hold the
// one before twice make an exabyte, and indentation grows with the square of the depth.
struct Limits {
  // Output, counting white space that is later trimmed.
  uint64_t max_bytes = uint64_t{1} << 30;
  // Work, which may leave no output. A step takes a nanosecond or two.
  uint64_t max_steps = uint64_t{1} << 32;
};

constexpr Limits kNoLimits = {std::numeric_limits<uint64_t>::max(),
                              std::numeric_limits<uint64_t>::max()};

// A place in the output, which is the same in every format. Both numbers count from 0.
struct Position {
  int64_t line = 0;
  int64_t column = 0;

  bool operator==(const Position&) const = default;
};

// Where an Annotated() part landed. `end` is just past it, before any trimming.
struct Placement {
  int64_t id = 0;
  Position begin;
  Position end;

  bool operator==(const Placement&) const = default;
};

// Streams the output, holding only 64 KiB or its longest text or indentation, and returns the
// placements in the order in which they begin. Past a limit it fails with RESOURCE_EXHAUSTED; the
// sink may have had a part.
absl::StatusOr<std::vector<Placement>> RenderTo(const Sink& sink, const Doc& doc,
                                                const RenderOptions& options = {},
                                                const Limits& limits = {});

}  // namespace opblame::printer

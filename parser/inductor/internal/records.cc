#include "parser/inductor/internal/records.h"

#include <md5.h>

#include <algorithm>
#include <array>
#include <optional>

#include <fmt/core.h>

#include "parser/io/text.h"
#include "parser/io/window.h"
#include "parser/json/cursor.h"

namespace opblame::parser::inductor::internal {
namespace {

std::string Md5(std::string_view bytes) {
  std::array<char, MD5_DIGEST_STRING_LENGTH> hex;
  return MD5Data(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), hex.data());
}

// As PyTorch prints it, without the attempt: "0/0", or "!1/0/0" under compiled autograd.
std::string CompileId(std::optional<int64_t> autograd, std::optional<int64_t> frame,
                      std::optional<int64_t> compilation) {
  std::string id = frame ? fmt::format("{}/{}", *frame, compilation.value_or(0)) : "";
  return autograd ? fmt::format("!{}{}{}", *autograd, frame ? "/" : "", id) : id;
}

// "V0101 09:30:00.000000 4242 file.py:1] ..."
std::string_view ProcessIn(std::string_view line) {
  for (int word = 0; word < 2; ++word)
    line = Trim(line.substr(std::min(line.find(' '), line.size())));
  return line.substr(0, line.find(' '));
}

bool ParseEnvelope(std::string_view envelope, Record& record, std::string& checksum) {
  std::optional<int64_t> autograd, frame, compilation;
  json::Cursor json(envelope);
  json.ForEachMember([&](std::string_view key) {
    if (key == "frame_id") {
      frame = json.Integer();
    } else if (key == "frame_compile_id") {
      compilation = json.Integer();
    } else if (key == "compiled_autograd_id") {
      autograd = json.Integer();
    } else if (key == "rank") {
      record.rank =
          static_cast<int32_t>(std::clamp<int64_t>(json.Integer().value_or(0), 0, INT32_MAX));
    } else if (key == "has_payload") {
      checksum = json.Raw();
    } else if (record.kind.empty() && key != "attempt" && key != "stack") {
      const size_t start = json.position();
      json.Skip();
      record.kind = key;
      record.body = envelope.substr(start, json.position() - start);
    }
  });
  record.compile_id = CompileId(autograd, frame, compilation);
  if (record.kind == "artifact") {
    json::Cursor artifact(record.body);
    artifact.ForEachMember([&](std::string_view key) {
      if (key == "name") record.kind = artifact.String();
    });
  }
  return json.ok() && Trim(envelope.substr(json.position())).empty();
}

}  // namespace

std::string_view EnvelopeOf(std::string_view line) {
  const size_t end_of_prefix = line.find("] {\"");
  if (end_of_prefix == std::string_view::npos || line.starts_with('\t')) return {};
  // The prefix ends in the file and line that logged the record.
  const std::string_view prefix = line.substr(0, end_of_prefix);
  if (!ParseNumber<uint32_t>(prefix.substr(prefix.rfind(':') + 1))) return {};
  return line.substr(end_of_prefix + 2);
}

absl::Status ForEachRecord(const File& file, Problems& problems,
                           const std::function<void(const Record&)>& visit) {
  Window window = Window::OfText(file);
  Place place = window.place();
  std::optional<std::string_view> line = window.NextLine();
  while (line) {
    Record record = {.place = place};
    std::string checksum;
    const bool is_blank = Trim(*line).empty();
    const bool is_record = ParseEnvelope(EnvelopeOf(*line), record, checksum);
    if (is_record) record.process = ProcessIn(*line);
    for (bool first = true; place = window.place(), line = window.NextLine(); first = false) {
      if (!line->starts_with('\t')) break;
      if (!first) record.payload += '\n';
      record.payload += line->substr(1);
    }
    if (!is_record) {
      if (!is_blank)
        problems.Add(line ? "bad_record" : "cut_off", record.place,
                     "a line is not a whole log record");
      continue;
    }
    if (!checksum.empty() && checksum != Md5(record.payload)) {
      problems.Add("bad_checksum", record.place,
                   fmt::format("the {} record was cut off or edited", record.kind));
    }
    visit(record);
  }
  return window.Finish(problems);
}

}  // namespace opblame::parser::inductor::internal

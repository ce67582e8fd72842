#include "service/report/pprof/pprof.h"

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "printer/text.h"

namespace opblame::pprof {
namespace {

// The few fields that are needed do not warrant a copy of the format's .proto file.
class Message {
 public:
  Message& Number(int field, uint64_t value) {
    Varint(field << 3);
    Varint(value);
    return *this;
  }
  Message& Bytes(int field, std::string_view value) {
    Varint(field << 3 | 2);
    Varint(value.size());
    bytes_ += value;
    return *this;
  }
  Message& Nested(int field, const Message& value) { return Bytes(field, value.bytes_); }

  const std::string& bytes() const { return bytes_; }

 private:
  void Varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
  }

  std::string bytes_;
};

// Field numbers, as in pprof's profile/encode.go.
constexpr int kProfileSampleType = 1, kProfileSample = 2, kProfileMapping = 3, kProfileLocation = 4,
              kProfileFunction = 5, kProfileString = 6, kProfileComment = 13,
              kProfileDefaultType = 14;
constexpr int kTypeName = 1, kTypeUnit = 2;
constexpr int kSampleLocation = 1, kSampleValue = 2, kSampleLabel = 3;
constexpr int kLabelKey = 1, kLabelText = 2;
constexpr int kId = 1;  // Of a mapping, a location and a function.
constexpr int kMappingFile = 5, kMappingHasFunctions = 7, kMappingHasFiles = 8,
              kMappingHasLines = 9;
constexpr int kLocationMapping = 2, kLocationLine = 4;
constexpr int kLineFunction = 1, kLineNumber = 2;
constexpr int kFunctionName = 2, kFunctionFile = 4;

constexpr uint64_t kOnlyMapping = 1;

class Encoder {
 public:
  explicit Encoder(const stacks::Profile& profile) : profile_(profile), graph_(*profile.graph) {
    String("");  // The format reserves index 0.
  }

  std::string Run() && {
    AddSampleType("origins", "count");
    AddSampleType("time", "nanoseconds");
    const bool is_timed = std::ranges::any_of(
        profile_.kernels, [](const stacks::Kernel& kernel) { return kernel.timing.total_ns > 0; });
    out_.Number(kProfileDefaultType, String(is_timed ? "time" : "origins"));
    // Without this, pprof would look for a binary in which to find the names.
    out_.Nested(kProfileMapping, Message()
                                     .Number(kId, kOnlyMapping)
                                     .Number(kMappingFile, String(profile_.input.format()))
                                     .Number(kMappingHasFunctions, 1)
                                     .Number(kMappingHasFiles, 1)
                                     .Number(kMappingHasLines, 1));
    AddComments();
    for (const stacks::Kernel& kernel : profile_.kernels) {
      const std::vector<stacks::Share> shares = stacks::SharesOf(graph_, kernel);
      for (const stacks::Share& share : shares) AddSample(kernel, share, shares.size() > 1);
    }
    return out_.bytes();
  }

 private:
  // pprof prints names to a terminal as they are, so they are escaped here.
  uint64_t String(std::string_view text) {
    const auto [found, is_new] = strings_.try_emplace(std::string(text), strings_.size());
    if (is_new) out_.Bytes(kProfileString, printer::Escape(text));
    return found->second;
  }

  // A location, and a function with the same id.
  uint64_t Frame(std::string_view name, std::string_view file = "", int32_t line = 0) {
    const uint64_t name_index = String(name);
    const uint64_t file_index = String(file);
    const auto [found, is_new] =
        frames_.try_emplace(std::tuple(name_index, file_index, line), frames_.size() + 1);
    const uint64_t id = found->second;
    if (!is_new) return id;
    out_.Nested(kProfileFunction, Message()
                                      .Number(kId, id)
                                      .Number(kFunctionName, name_index)
                                      .Number(kFunctionFile, file_index));
    const Message place = Message().Number(kLineFunction, id).Number(kLineNumber, line);
    out_.Nested(kProfileLocation, Message()
                                      .Number(kId, id)
                                      .Number(kLocationMapping, kOnlyMapping)
                                      .Nested(kLocationLine, place));
    return id;
  }

  void AddSampleType(std::string_view name, std::string_view unit) {
    out_.Nested(kProfileSampleType,
                Message().Number(kTypeName, String(name)).Number(kTypeUnit, String(unit)));
  }

  void AddComments() {
    const auto add = [&](std::string_view text) { out_.Number(kProfileComment, String(text)); };
    add("Only kernels are timed. A shared one is split evenly, so other times are estimates.");
    for (const std::string& note : profile_.input.notes()) add(note);
    for (const v1::Problem& problem : profile_.problems)
      add(fmt::format("warning: {} ({} × {})", problem.message(), problem.count(), problem.kind()));
  }

  // Leaf first.
  std::vector<uint64_t> Stack(const trace::Node& kernel, const stacks::Share& share) {
    std::vector<uint64_t> stack = {Frame(kernel.text)};
    if (share.op && graph_.node(*share.op).text != kernel.text)
      stack.push_back(Frame(graph_.node(*share.op).text));
    if (share.line) {
      const trace::Node line = graph_.node(*share.line);
      stack.push_back(Frame(
          fmt::format("{}:{}{}{}", line.file, line.line, line.text.empty() ? "" : " ", line.text),
          line.file, line.line));
    }
    if (!share.op && !share.line) {
      stack.push_back(Frame(kernel.role == trace::Role::kInserted ? "(inserted by the compiler)"
                                                                  : "(no recorded origin)"));
    }
    const std::vector<std::string_view> modules = stacks::ModulesOf(graph_, share);
    // pprof merges frames by name, and the slash tells a module from an operator.
    for (size_t i = modules.size(); i-- > 0;)
      stack.push_back(Frame(fmt::format("{}/", modules[i])));
    if (!kernel.scope.model.empty())
      stack.push_back(Frame(fmt::format("model {}", kernel.scope.model)));
    return stack;
  }

  void AddSample(const stacks::Kernel& kernel, const stacks::Share& share, bool is_estimate) {
    const trace::Node node = graph_.node(kernel.id);
    Message sample;
    for (const uint64_t frame : Stack(node, share)) sample.Number(kSampleLocation, frame);
    sample.Number(kSampleValue, 1).Number(kSampleValue, share.ns);
    const auto label = [&](std::string_view key, std::string_view text) {
      sample.Nested(kSampleLabel,
                    Message().Number(kLabelKey, String(key)).Number(kLabelText, String(text)));
    };
    label("role", stacks::NameOf(node.role));
    label("time", is_estimate ? "estimated" : "measured");
    out_.Nested(kProfileSample, sample);
  }

  const stacks::Profile& profile_;
  const trace::Graph& graph_;
  Message out_;  // Fields may come in any order, so each is written when it is first needed.
  absl::flat_hash_map<std::string, uint64_t> strings_;
  absl::flat_hash_map<std::tuple<uint64_t, uint64_t, int32_t>, uint64_t> frames_;
};

}  // namespace

absl::StatusOr<std::string> Encode(const stacks::Profile& profile) {
  namespace io = google::protobuf::io;
  const std::string plain = Encoder(profile).Run();
  if (plain.size() > INT32_MAX)
    return absl::ResourceExhaustedError("the profile would be over 2 GiB; choose one model");
  std::string packed;
  {
    io::StringOutputStream file(&packed);
    io::GzipOutputStream gzip(&file);
    io::CodedOutputStream(&gzip).WriteString(plain);
    if (!gzip.Close()) return absl::InternalError("the profile could not be compressed");
  }
  return packed;
}

}  // namespace opblame::pprof

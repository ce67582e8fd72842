#include "parser/onnx/profile.h"

#include <algorithm>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/hash/hash.h>
#include <absl/strings/str_replace.h>

#include "parser/io/text.h"
#include "parser/io/window.h"
#include "parser/json/list_reader.h"
#include "parser/json/trace_event.h"

namespace opblame::parser::onnx {
namespace {

using json::Cursor;

constexpr std::string_view kKernelSuffix = "_kernel_time";
constexpr int64_t kMaxSessions = 4096;

// As the file has it.
struct RawEvent : json::TraceEvent {
  std::string_view session, rank;
  std::string_view op_type, provider, inputs, outputs, input_bytes, output_bytes, weight_bytes;
};

json::TraceEventReader ReaderOf(RawEvent& raw) {
  return {raw,
          {{"op_name", &raw.op_type},
           {"provider", &raw.provider},
           {"input_type_shape", &raw.inputs},
           {"output_type_shape", &raw.outputs},
           {"activation_size", &raw.input_bytes},
           {"output_size", &raw.output_bytes},
           {"parameter_size", &raw.weight_bytes},
           {"session", &raw.session},
           {"rank", &raw.rank}}};
}

int64_t CountIn(std::string_view text, int64_t most = int64_t{1} << 50) {
  return text.empty() ? 0 : std::clamp<int64_t>(json::Scaled(text, 0).value_or(0), 0, most);
}

std::string Decoded(std::string_view raw) { return ToValidUtf8(Cursor::Unescape(raw)); }

std::string ShortTypeOf(std::string_view type) {
  if (type == "float" || type == "double") return type == "float" ? "f32" : "f64";
  return absl::StrReplaceAll(Decoded(type), {{"float", "f"}, {"uint", "u"}, {"int", "i"}});
}

// [{"float":[1,3,16,16]},{"int64":[3]}]
std::vector<Tensor> TensorsIn(std::string_view text) {
  std::vector<Tensor> tensors;
  Cursor json(text);
  json.ForEachElement([&] {
    json.ForEachMember([&](std::string_view type) {
      Tensor& tensor = tensors.emplace_back(Tensor{ShortTypeOf(type)});
      json.ForEachElement([&] { tensor.sizes.push_back(json.Integer().value_or(-1)); });
    });
  });
  return tensors;
}

class ProfileReader {
 public:
  explicit ProfileReader(Problems& problems) : problems_(problems) {}

  void Add(RawEvent raw, Place place) {
    const auto session = static_cast<uint32_t>(CountIn(raw.session, kMaxSessions - 1));
    if (raw.category == "opblame_session") {
      profile_.rank = CountIn(raw.rank, INT32_MAX);
      profile_.session_names.resize(std::max<size_t>(profile_.session_names.size(), session + 1));
      profile_.session_names[session] = Decoded(raw.name);
      return;
    }
    const bool is_kernel =
        raw.name.ends_with(kKernelSuffix) && (raw.category == "Node" || !raw.op_type.empty());
    const bool is_step = raw.category == "opblame_step";
    if (!is_kernel && !is_step && raw.name != "model_run") return;
    constexpr int64_t kLatestNs = int64_t{1} << 55;  // Over a year.
    const int64_t start_ns = json::Scaled(raw.start, 3).value_or(-1);
    const int64_t ns = json::Scaled(raw.duration, 3).value_or(-1);
    if (std::min(start_ns, ns) < 0 || std::max(start_ns, ns) > kLatestNs)
      return problems_.Add("bad_event", place, "an event lacks a usable ts or dur");
    const Span span = {start_ns, start_ns + ns, static_cast<uint32_t>(CountIn(raw.thread))};
    if (!is_kernel) return (is_step ? profile_.steps : profile_.model_runs).push_back(span);
    raw.name.remove_suffix(kKernelSuffix.size());
    profile_.runs.push_back({span, SignatureOf(raw, session)});
  }

  Profile Finish() && { return std::move(profile_); }

 private:
  uint32_t SignatureOf(const RawEvent& raw, uint32_t session) {
    const auto [known, is_new] = signatures_.try_emplace(
        absl::HashOf(session, raw.name, raw.inputs, raw.outputs), profile_.signatures.size());
    if (!is_new) return known->second;
    const auto [kernel, is_first] =
        kernels_.try_emplace({session, std::string(raw.name)}, profile_.kernels.size());
    if (is_first)
      profile_.kernels.push_back(
          {Decoded(raw.name), Decoded(raw.op_type), Decoded(raw.provider), session});
    profile_.signatures.push_back({kernel->second, TensorsIn(raw.inputs), TensorsIn(raw.outputs),
                                   CountIn(raw.input_bytes), CountIn(raw.output_bytes),
                                   CountIn(raw.weight_bytes)});
    return known->second;
  }

  Problems& problems_;
  Profile profile_;
  absl::flat_hash_map<size_t, uint32_t> signatures_;
  absl::flat_hash_map<std::pair<uint32_t, std::string>, uint32_t> kernels_;
};

}  // namespace

bool IsProfile(const File& file) {
  const std::string head = HeadOf(file);
  const auto has = [&](std::string_view mark) { return head.find(mark) != std::string::npos; };
  return Cursor(head).Peek() == '[' &&
         (has(R"("session_initialization")") || has(R"("opblame_session")") ||
          (has(R"(_kernel_time")") && has(R"("op_name")")));
}

absl::StatusOr<Profile> ReadProfile(const File& file, Problems& problems) {
  ProfileReader profile(problems);
  RawEvent raw;
  json::TraceEventReader events = ReaderOf(raw);
  const json::ListReader reader = {"traceEvents", [&](Cursor& json, Place place) {
                                     events.Read(json);
                                     if (json.ok()) profile.Add(raw, place);
                                   }};
  if (absl::Status status = json::ReadList(file, reader, problems); !status.ok()) return status;
  return std::move(profile).Finish();
}

}  // namespace opblame::parser::onnx

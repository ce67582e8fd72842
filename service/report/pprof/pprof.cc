#include "service/report/pprof/pprof.h"

#include <cstdint>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "pprof/v1/profile.pb.h"
#include "printer/text.h"
#include "trace/blame.h"

namespace opblame::pprof {
namespace {

using Profile = ::pprof::v1::Profile;

constexpr uint64_t kOnlyMapping = 1;

class Encoder {
 public:
  explicit Encoder(const report::Picture& picture)
      : picture_(picture),
        graph_(picture.selection.graph()),
        stacks_(picture.selection.run().stacks),
        attribution_(graph_, stacks_, picture.libraries) {
    String("");  // The format reserves index 0.
  }

  Profile Run() && {
    AddValueType("origins", "count");
    AddValueType("time", "nanoseconds");
    out_.set_default_value_type(
        String(picture_.selection.NsOf(trace::Activity::kCompute) > 0 ? "time" : "origins"));
    Profile::Mapping& mapping = *out_.add_mappings();
    mapping.set_id(kOnlyMapping);
    mapping.set_file(String(picture_.input.format()));
    mapping.set_has_functions(true);
    mapping.set_has_files(true);
    mapping.set_has_lines(true);
    AddComments();
    for (const trace::Cost& cost : CostsOf(picture_.selection)) {
      const std::vector<trace::Share> shares = attribution_.Split(cost);
      for (const trace::Share& share : shares) AddSample(cost, share, shares.size() > 1);
    }
    return std::move(out_);
  }

 private:
  // pprof prints names to a terminal as they are, so they are escaped here.
  int64_t String(std::string_view text) {
    const auto [found, is_new] = strings_.try_emplace(std::string(text), strings_.size());
    if (is_new) out_.add_strings(printer::Escape(text));
    return found->second;
  }

  // A location, and a function with the same id.
  uint64_t Frame(std::string_view name, std::string_view file = "", int32_t line = 0) {
    const int64_t name_index = String(name);
    const int64_t file_index = String(file);
    const auto [found, is_new] =
        frames_.try_emplace(std::tuple(name_index, file_index, line), frames_.size() + 1);
    const uint64_t id = found->second;
    if (!is_new) return id;
    Profile::Function& function = *out_.add_functions();
    function.set_id(id);
    function.set_name(name_index);
    function.set_file(file_index);
    Profile::Location& location = *out_.add_locations();
    location.set_id(id);
    location.set_mapping_id(kOnlyMapping);
    Profile::Line& place = *location.add_lines();
    place.set_function_id(id);
    place.set_number(line);
    return id;
  }

  void AddValueType(std::string_view name, std::string_view unit) {
    Profile::ValueType& type = *out_.add_value_types();
    type.set_name(String(name));
    type.set_unit(String(unit));
  }

  void AddComments() {
    const auto add = [&](std::string_view text) { out_.add_comments(String(text)); };
    add("Only kernels are timed. The parts of a shared one are estimates.");
    for (const std::string& note : picture_.input.notes()) add(note);
    for (const v1::Problem& problem : picture_.problems)
      add(fmt::format("warning: {} ({} × {})", problem.message(), problem.count(), problem.kind()));
  }

  // Leaf first.
  std::vector<uint64_t> Stack(const trace::Cost& cost, const trace::Share& share) {
    const trace::Node kernel = graph_.node(cost.kernel);
    std::vector<uint64_t> stack = {Frame(kernel.text)};
    if (share.op != trace::kNoNode && graph_.node(share.op).text != kernel.text)
      stack.push_back(Frame(graph_.node(share.op).text));
    const trace::FrameId function = attribution_.CallerOf(cost).function;
    if (share.line != trace::kNoNode) {
      const trace::Node line = graph_.node(share.line);
      stack.push_back(Frame(
          fmt::format("{}:{}{}{}", line.file, line.line, line.text.empty() ? "" : " ", line.text),
          line.file, line.line));
    } else if (function != trace::kNoFrame) {
      // With its line, pprof would show a function's time as that of its `def`.
      const trace::Frame& frame = stacks_.frame(function);
      stack.push_back(Frame(fmt::format("{}({}): {}", frame.file, frame.line, frame.name),
                            frame.file, frame.kind == trace::FrameKind::kLine ? frame.line : 0));
    } else if (share.op == trace::kNoNode) {
      stack.push_back(Frame(kernel.role == trace::Role::kInserted ? "(inserted by the compiler)"
                                                                  : "(no recorded origin)"));
    }
    const std::vector<std::string_view> modules = trace::ModulesAround(share.module);
    // pprof merges frames by name, and the slash tells a module from an operator.
    for (size_t i = modules.size(); i-- > 0;)
      stack.push_back(Frame(fmt::format("{}/", modules[i])));
    if (!kernel.scope.model.empty())
      stack.push_back(Frame(fmt::format("model {}", kernel.scope.model)));
    return stack;
  }

  void AddSample(const trace::Cost& cost, const trace::Share& share, bool is_estimate) {
    Profile::Sample& sample = *out_.add_samples();
    for (const uint64_t frame : Stack(cost, share)) sample.add_location_ids(frame);
    sample.add_values(1);
    sample.add_values(share.ns);
    const auto add_label = [&](std::string_view key, std::string_view text) {
      Profile::Label& label = *sample.add_labels();
      label.set_key(String(key));
      label.set_text(String(text));
    };
    add_label("role", report::NameOf(graph_.node(cost.kernel).role));
    add_label("time", is_estimate ? "estimated" : "measured");
    if (cost.phase != trace::Phase::kUnknown) add_label("phase", NameOf(cost.phase));
  }

  const report::Picture& picture_;
  const trace::Graph& graph_;
  const trace::Stacks& stacks_;
  trace::Attribution attribution_;
  Profile out_;
  absl::flat_hash_map<std::string, int64_t> strings_;
  absl::flat_hash_map<std::tuple<int64_t, int64_t, int32_t>, uint64_t> frames_;
};

}  // namespace

absl::StatusOr<std::string> Encode(const report::Picture& picture) {
  namespace io = google::protobuf::io;
  const Profile profile = Encoder(picture).Run();
  if (profile.ByteSizeLong() > INT32_MAX)
    return absl::ResourceExhaustedError("the profile would be over 2 GiB; choose one model");
  std::string packed;
  {
    io::StringOutputStream file(&packed);
    io::GzipOutputStream gzip(&file);
    if (!profile.SerializeToZeroCopyStream(&gzip) || !gzip.Close())
      return absl::InternalError("the profile could not be compressed");
  }
  return packed;
}

}  // namespace opblame::pprof

// ONNX Runtime's profiles, with the optimised and original models beside them.
#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "parser/onnx/members.h"
#include "parser/tensorrt/layer_name.h"
#include "service/ingest/format.h"
#include "service/ingest/onnx/kernel_nodes.h"
#include "service/ingest/onnx/models.h"
#include "service/ingest/onnx/runs.h"
#include "service/ingest/shapes.h"
#include "service/status_macros.h"

namespace opblame::ingest {
namespace onnx {
namespace {

using parser::onnx::Kernel;
using parser::onnx::Lineage;
using parser::onnx::Model;
using parser::onnx::Node;
using parser::onnx::Profile;
using trace::NodeId;
using trace::Role;

std::string TensorsText(std::span<const parser::onnx::Tensor> tensors) {
  constexpr size_t kMaxTensors = 8;
  std::vector<std::string> texts;
  for (const auto& [type, sizes] : tensors.first(std::min(tensors.size(), kMaxTensors)))
    texts.push_back(ShapeText(type, sizes));
  return fmt::to_string(fmt::join(texts, ", "));
}

std::string StemOf(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return std::string(name.substr(0, name.rfind(".onnx")));
}

class Importer {
 public:
  Importer(std::span<const Model> models, Builder& builder) : models_(models), builder_(builder) {}

  void Add(const std::string& file, const Profile& profile) {
    std::map<uint32_t, std::vector<const Kernel*>> sessions;
    for (const Kernel& kernel : profile.kernels) sessions[kernel.session].push_back(&kernel);
    profile_ = &profile;
    nodes_.assign(profile.kernels.size(), trace::kNoNode);
    signatures_.assign(profile.kernels.size(), nullptr);
    for (const parser::onnx::Signature& call : profile.signatures) signatures_[call.kernel] = &call;
    for (const auto& [session, kernels] : sessions) AddSession(file, session, kernels);
    if (profile.runs.empty())
      builder_.run().problems.Add("empty_trace", {file},
                                  "no node ran; call run() before end_profiling()");
    trace::Rank& rank = builder_.RankNumbered(profile.rank.value_or(0));
    rank.source = file;
    AddWindow(RankOf(profile, nodes_, builder_), rank);
  }

 private:
  void Note(std::string_view text) {
    std::vector<std::string>& notes = builder_.run().notes;
    if (std::ranges::count(notes, text) == 0) notes.emplace_back(text);
  }

  // The optimised model and the original, either of which may be null.
  std::pair<const Model*, const Model*> ModelsOf(const std::string& file,
                                                 std::span<const Kernel* const> kernels) {
    std::vector<std::string_view> names = NamesBehind(kernels);
    const Model* optimized = BestModel(models_, true, names, file);
    if (optimized != nullptr && 10 * StrangerCount(*optimized, kernels) > kernels.size()) {
      builder_.run().problems.Add("unknown_layer", {optimized->file},
                                  "it lacks nodes that ran, and is not used; give the optimised "
                                  "model of the session that was profiled");
      optimized = nullptr;
    }
    for (const Node* node : NodesIn(optimized, nullptr, kernels)) {
      if (node != nullptr) names.insert(names.end(), node->outputs.begin(), node->outputs.end());
    }
    // Any two models may share a name such as "output".
    const Model* original = BestModel(models_, false, names, file, (kernels.size() + 3) / 4);
    if (const auto other = std::ranges::find(models_, false, &Model::is_optimized);
        original == nullptr && other != models_.end()) {
      builder_.run().problems.Add("unknown_layer", {other->file},
                                  "it has few of the nodes that ran, and is not used; give the "
                                  "model that the session was made from");
    }
    if (optimized == nullptr) {
      Note(
          "For the nodes that were fused into each kernel, add the model that "
          "SessionOptions.optimized_model_filepath saves.");
    }
    if (original == nullptr) Note("For members, modules and lines, add the original .onnx model.");
    return {optimized, original};
  }

  void AddSession(const std::string& file, uint32_t session,
                  std::span<const Kernel* const> kernels) {
    const auto [optimized, original] = ModelsOf(file, kernels);
    model_name_ = original == nullptr ? "" : StemOf(original->file);
    if (session < profile_->session_names.size()) model_name_ = profile_->session_names[session];
    const bool has_both = optimized != nullptr && original != nullptr;
    auto lineages = has_both ? FindLineages(original->graph, optimized->graph)
                             : absl::flat_hash_map<const Node*, Lineage>();
    const std::vector<const Node*> nodes =
        NodesIn(has_both ? optimized : original, original, kernels);
    absl::flat_hash_map<const Node*, NodeId> ids;
    std::vector<std::pair<const Node*, NodeId>> serving;
    for (size_t i = 0; i < kernels.size(); ++i) {
      Lineage lineage = {.is_inserted =
                             parser::onnx::IsInserted(kernels[i]->name, kernels[i]->op_type)};
      if (nodes[i] != nullptr) lineage = has_both ? lineages[nodes[i]] : Lineage{{nodes[i]}};
      const auto [known, is_new] = kernels_.try_emplace({model_name_, kernels[i]->name});
      if (is_new) known->second = AddKernel(*kernels[i], lineage);
      ids[nodes[i]] = nodes_[kernels[i] - profile_->kernels.data()] = known->second;
      if (is_new && lineage.served != nullptr) serving.emplace_back(lineage.served, known->second);
    }
    for (const auto& [served, id] : serving) {
      if (const auto found = ids.find(served); found != ids.end())
        builder_.AddStep(found->second, id, trace::kServesPass, trace::Evidence::kInferred);
    }
  }

  static Role RoleOf(const Kernel& kernel, const Lineage& lineage) {
    if (lineage.is_inserted) return Role::kInserted;
    if (lineage.members.size() > 1) return Role::kFusion;
    const bool is_same = lineage.members.empty() || lineage.members[0]->name.empty() ||
                         lineage.members[0]->name == kernel.name;
    return is_same ? Role::kSingle : Role::kRenamed;
  }

  // The exporters number their nodes anew each time.
  static std::string KeyOf(const Node& node) {
    if (node.source.code.empty()) return parser::tensorrt::WithoutCounters(node.Label());
    return fmt::format("{}: {} [{}]", node.module, node.source.code, node.op_type);
  }

  NodeId AddKernel(const Kernel& kernel, const Lineage& lineage) {
    const parser::onnx::Signature& call = *signatures_[&kernel - profile_->kernels.data()];
    // Of a name such as "/blocks.0/q/MatMul/MatMulAddFusion", the last part is the pass.
    std::string_view path =
        kernel.name.starts_with('/') && lineage.members.empty() ? kernel.name : std::string_view();
    path = path.substr(0, path.rfind('/', path.find("Fusion")));
    if (kernel.name.find("Fusion") != std::string::npos) path = path.substr(0, path.rfind('/'));
    const NodeId id = builder_.AddNode(
        {.kind = trace::NodeKind::kKernel,
         .text = kernel.name,
         .op_type = kernel.op_type,
         .role = RoleOf(kernel, lineage),
         .scope = {.model = model_name_, .module = path.substr(path.empty() ? 0 : 1)},
         .match_key =
             lineage.is_inserted ? kernel.op_type : parser::tensorrt::WithoutCounters(kernel.name),
         .shape = TensorsText(call.inputs) + " -> " + TensorsText(call.outputs)});
    for (const Node* member : lineage.members) {
      builder_.AddStep(AddOperator(*member, member->module, model_name_, KeyOf(*member), builder_),
                       id, lineage.members.size() > 1 ? "fusion" : "optimisation",
                       trace::Evidence::kInferred);
    }
    trace::Memory memory = {static_cast<uint64_t>(call.input_bytes),
                            static_cast<uint64_t>(call.output_bytes),
                            static_cast<uint64_t>(WeightBytesOf(kernel.op_type, call))};
    memory.total_bytes = memory.input_bytes + memory.output_bytes + memory.weight_bytes;
    if (memory.total_bytes > 0) builder_.run().memory[id] = memory;
    constexpr std::array kGpuProviders = {"CUDA",     "ROCM", "Tensorrt", "NvTensorRT",
                                          "MIGraphX", "Dml",  "WebGpu"};
    if (std::ranges::any_of(kGpuProviders,
                            [&](auto name) { return kernel.provider.starts_with(name); })) {
      Note(
          "On a GPU, ONNX Runtime times the launch of a node and not its kernels. For those, "
          "record with Nsight Systems.");
    }
    return id;
  }

  const std::span<const Model> models_;
  Builder& builder_;
  absl::flat_hash_map<std::pair<std::string, std::string>, NodeId> kernels_;  // By model and name.

  // These are for the profile being added, and by its kernels.
  const Profile* profile_ = nullptr;
  std::vector<NodeId> nodes_;
  std::vector<const parser::onnx::Signature*> signatures_;
  std::string model_name_;
};

template <Keep kKeep>
absl::StatusOr<Run> Read(std::span<const parser::File> files) {
  Builder builder(kKeep);
  ASSIGN_OR_RETURN(const std::vector<Model> models, ReadModels(files, builder.run().problems));
  Importer importer(models, builder);
  std::map<int32_t, std::string> ranks;
  for (const parser::File& file : FilesThat(parser::onnx::IsProfile, files)) {
    ASSIGN_OR_RETURN(const Profile profile,
                     parser::onnx::ReadProfile(file, builder.run().problems));
    const auto [other, is_new] = ranks.try_emplace(profile.rank.value_or(0), file.name());
    if (!is_new) {
      return absl::InvalidArgumentError(
          fmt::format("{} and {} are of two recordings, with no dates to tell the newer by; name "
                      "the files of one alone",
                      other->second, file.name()));
    }
    importer.Add(file.name(), profile);
  }
  return std::move(builder).Finish(files[0].name());
}

std::vector<parser::File> Select(std::span<const parser::File> files) {
  return WithModels(FilesThat(parser::onnx::IsProfile, files), files);
}

}  // namespace
}  // namespace onnx

extern const Format kOnnxRuntime = {"onnxruntime", "a profile of ONNX Runtime",
                                    onnx::Select,  onnx::Read<Keep::kSamples>,
                                    nullptr,       onnx::Read<Keep::kEvents>};

}  // namespace opblame::ingest

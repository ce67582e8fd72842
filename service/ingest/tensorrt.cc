// The layers and times that trtexec exports, with any ONNX model that they were built from.
#include <algorithm>
#include <string>
#include <utility>

#include "parser/onnx/members.h"
#include "parser/tensorrt/engine.h"
#include "parser/tensorrt/layer_name.h"
#include "service/ingest/builder.h"
#include "service/ingest/format.h"
#include "service/ingest/onnx/models.h"
#include "service/status_macros.h"

namespace opblame::ingest {
namespace {

namespace tensorrt = parser::tensorrt;
using trace::NodeId;
using trace::NodeKind;
using trace::Role;

Role RoleOf(const tensorrt::Layer& layer) {
  if (layer.members.empty()) return Role::kInserted;
  if (layer.members.size() > 1) return Role::kFusion;
  return layer.members[0].name == layer.name ? Role::kSingle : Role::kRenamed;
}

bool IsRange(const tensorrt::Layer& layer) {
  return !layer.members_recorded && tensorrt::IsRange(layer.name);
}

// Myelin names a kernel after the kinds of its operators, and not after their nodes.
bool NamesNoNode(const tensorrt::Layer& layer) {
  return !layer.members_recorded && layer.name.starts_with("__myl_");
}

// A copy's name has the layer that it is made for.
void LinkCopies(const std::vector<std::pair<const tensorrt::Layer*, NodeId>>& layers,
                Builder& builder) {
  absl::flat_hash_map<std::string_view, NodeId> by_name;
  for (const auto& [layer, id] : layers) {
    if (!layer->members.empty() && !NamesNoNode(*layer)) by_name.try_emplace(layer->name, id);
  }
  for (const auto& [layer, id] : layers) {
    if (const auto served = by_name.find(tensorrt::CopyTarget(layer->name));
        served != by_name.end())
      builder.AddStep(served->second, id, trace::kServesPass, trace::Evidence::kInferred);
  }
}

// The members of an engine's layers, as its model has them if there is one.
class LayerMembers {
 public:
  using OnnxNode = parser::onnx::Node;

  LayerMembers(const tensorrt::Engine& engine, const parser::onnx::Graph& model, Builder& builder)
      : engine_(engine), flow_(model), builder_(builder) {
    for (const tensorrt::Layer& layer : engine.layers) {
      for (const tensorrt::Member& member : layer.members) {
        const OnnxNode* node = flow_.Named(tensorrt::WithoutMyelinMark(member.name));
        if (node != nullptr && !IsRange(layer)) flow_.Take(*node);
      }
    }
  }

  // False if the layer's nodes are not known.
  bool AddTo(NodeId kernel, const tensorrt::Layer& layer) {
    const std::vector<const OnnxNode*> inner =
        IsRange(layer) ? Expand(layer) : std::vector<const OnnxNode*>();
    const bool is_known = (!IsRange(layer) || !inner.empty()) && !NamesNoNode(layer);
    const std::string_view pass = layer.members.size() > 1 ? "fusion" : "build";
    absl::flat_hash_set<std::string_view> listed;
    for (const tensorrt::Member& member : layer.members) {
      listed.insert(member.name);
      builder_.AddStep(
          OperatorFor(member), kernel, is_known ? pass : trace::kRangePass,
          layer.members_recorded ? trace::Evidence::kRecorded : trace::Evidence::kInferred);
    }
    for (const OnnxNode* node : inner) {
      if (listed.contains(node->name)) continue;
      builder_.AddStep(onnx::AddOperator(*node, node->module, engine_.name, "", builder_), kernel,
                       trace::kDataFlowPass, trace::Evidence::kInferred);
    }
    return is_known;
  }

 private:
  // A node that is in several layers is one node.
  NodeId OperatorFor(const tensorrt::Member& member) {
    const auto [found, is_new] = operators_.try_emplace(member.name);
    if (!is_new) return found->second;
    const std::string key = tensorrt::WithoutCounters(member.name);
    if (const OnnxNode* node = flow_.Named(tensorrt::WithoutMyelinMark(member.name))) {
      return found->second =
                 onnx::AddOperator(*node, node->module.empty() ? member.module : node->module,
                                   engine_.name, key, builder_);
    }
    return found->second = builder_.AddNode(
               {.kind = NodeKind::kOperator,
                .text = member.name,
                .op_type =
                    flow_.IsConstant(member.name) ? "Constant" : std::string_view(member.op_type),
                .role = member.invented ? Role::kInserted : Role::kUnknown,
                .scope = {.model = engine_.name, .module = member.module},
                .match_key = key});
  }

  // All that leads to its last node and is in no other layer, and all between its first and last.
  std::vector<const OnnxNode*> Expand(const tensorrt::Layer& layer) {
    const OnnxNode* first = nullptr;
    const OnnxNode* last = nullptr;
    for (const tensorrt::Member& member : layer.members) {
      const OnnxNode* node = flow_.Named(tensorrt::WithoutMyelinMark(member.name));
      if (node == nullptr || node->outputs.empty() || flow_.IsConstant(node->outputs[0])) continue;
      if (first == nullptr || node < first) first = node;
      if (&member != &layer.members.front() && (last == nullptr || node > last)) last = node;
    }
    if (last == nullptr) return {};
    std::vector<std::string_view> outputs(last->outputs.begin(), last->outputs.end());
    for (const OnnxNode* node = expanded_to_ != nullptr ? std::max(first, expanded_to_) : first;
         node < last; ++node)
      outputs.insert(outputs.end(), node->outputs.begin(), node->outputs.end());
    if (expanded_to_ == nullptr || last > expanded_to_) expanded_to_ = last;
    return flow_.TakeBetween({}, outputs);
  }

  const tensorrt::Engine& engine_;
  parser::onnx::Flow flow_;
  Builder& builder_;
  absl::flat_hash_map<std::string_view, NodeId> operators_;
  const OnnxNode* expanded_to_ = nullptr;
};

const parser::onnx::Model* ModelOf(const tensorrt::Engine& engine,
                                   std::span<const parser::onnx::Model> models) {
  if (models.empty()) return nullptr;
  std::vector<std::string_view> names;
  for (const tensorrt::Layer& layer : engine.layers) {
    for (const tensorrt::Member& member : layer.members)
      names.push_back(tensorrt::WithoutMyelinMark(member.name));
  }
  return onnx::BestModel(models, false, names, "");
}

// False if some layer's nodes are not known.
bool AddEngine(const tensorrt::Engine& engine, const parser::onnx::Model* model, Builder& builder) {
  const parser::onnx::Graph none;
  LayerMembers members(engine, model != nullptr ? model->graph : none, builder);
  bool knows_all = true;
  std::vector<std::pair<const tensorrt::Layer*, NodeId>> layers;
  for (const tensorrt::Layer& layer : engine.layers) {
    const NodeId kernel = builder.AddNode({.kind = NodeKind::kKernel,
                                           .text = layer.name,
                                           .op_type = layer.type,
                                           .role = RoleOf(layer),
                                           .scope = {engine.name},
                                           .match_key = tensorrt::WithoutCounters(layer.name)});
    layers.emplace_back(&layer, kernel);
    knows_all &= members.AddTo(kernel, layer);
    trace::Memory memory = {static_cast<uint64_t>(layer.input_bytes),
                            static_cast<uint64_t>(layer.output_bytes),
                            static_cast<uint64_t>(layer.weight_bytes)};
    memory.total_bytes = memory.input_bytes + memory.output_bytes + memory.weight_bytes;
    if (memory.total_bytes > 0) builder.run().memory[kernel] = memory;
    // A profile has no single runs, so the mean stands for the shortest and the longest.
    const int64_t mean_ns = layer.total_ns / std::max<int64_t>(layer.run_count, 1);
    if (layer.run_count > 0)
      builder.RankNumbered(0).samples.push_back(
          {.kernel = kernel, .time = {layer.run_count, layer.total_ns, mean_ns, mean_ns}});
  }
  LinkCopies(layers, builder);
  return knows_all;
}

absl::StatusOr<Run> ReadEngines(std::span<const parser::File> files) {
  Builder builder;
  ASSIGN_OR_RETURN(const auto engines, tensorrt::ReadEngines(files, builder.run().problems));
  ASSIGN_OR_RETURN(const auto models, onnx::ReadModels(files, builder.run().problems));
  int64_t most_runs = 0;
  bool knows_all = true;
  bool has_models = true;
  for (const tensorrt::Engine& engine : engines) {
    const parser::onnx::Model* model = ModelOf(engine, models);
    has_models &= model != nullptr;
    knows_all &= AddEngine(engine, model, builder);
    for (const tensorrt::Layer& layer : engine.layers)
      most_runs = std::max(most_runs, layer.run_count);
  }
  std::vector<std::string>& notes = builder.run().notes;
  if (most_runs == 0) {
    notes.emplace_back("There are no times: add the file from trtexec --exportProfile=FILE.");
  } else {
    notes.emplace_back("Timing each layer slows the engine, so the total exceeds its latency.");
  }
  if (most_runs == 1) notes.emplace_back("Each time is a single measurement.");
  if (!knows_all) {
    notes.emplace_back(
        "Some layers do not list their nodes: ForeignNode[A...B] is all from A to B. With "
        "--profilingVerbosity=detailed, TensorRT 10 lists them in the layer information.");
  }
  if (!has_models)
    notes.emplace_back(
        "TensorRT records no source lines; for those, add the .onnx model from Dynamo's exporter.");
  builder.RankNumbered(0).source = files[0].name();
  // The profile gives the number of the engine's runs.
  if (most_runs > 1) builder.RankNumbered(0).steps = {trace::StepSource::kRepeats, most_runs};
  return std::move(builder).Finish(files[0].name());
}

}  // namespace

extern const Format kTensorRt = {
    "tensorrt", "the JSON of trtexec --exportLayerInfo or --exportProfile",
    [](std::span<const parser::File> files) {
      return onnx::WithModels(FilesThat(tensorrt::IsEngineFile, files), files);
    },
    ReadEngines};

}  // namespace opblame::ingest

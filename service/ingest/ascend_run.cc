#include "service/ingest/ascend_run.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "service/status_macros.h"

namespace opblame::ingest {
namespace {

namespace msprof = parser::msprof;
using msprof::Capture;
using msprof::kNone;
using trace::NodeId;

// Past this, sums could overflow. It is over a century of device time.
constexpr int64_t kMaxTotalNs = int64_t{1} << 62;

// Exporters put an operator's module in front of its name: "/layer1/conv/Conv".
std::string_view ModuleOf(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of('/'), name.size()));
  const size_t last_slash = name.rfind('/');
  return last_slash == std::string_view::npos ? "" : name.substr(0, last_slash);
}

Memory ToMemory(const msprof::FusionMemory& sizes) {
  return {sizes.input_bytes, sizes.output_bytes, sizes.weight_bytes, sizes.workspace_bytes,
          sizes.total_bytes};
}

class RunBuilder final : public AscendRun {
 public:
  absl::Status Add(const Capture& capture) override {
    capture_ = &capture;
    NameModels();
    const auto first_rank = static_cast<int32_t>(run_.ranks.size());
    const bool has_times = std::ranges::any_of(capture.devices, &msprof::Device::has_times);
    kernel_nodes_.assign(capture.kernels.size(), kNone);
    operator_nodes_.assign(capture.names.size(), {});
    operators_.reserve(std::min(capture.names.size(), capture.originals.size()));
    kernels_.reserve(capture.kernels.size());
    run_.memory.reserve(std::min(capture.kernels.size(), capture.fusions.size()));
    if (run_.fusion_records.empty()) run_.fusion_records.reserve(capture.fusions.size());
    for (const msprof::Fusion& fusion : capture.fusions)
      AddRecord(fusion, NodeOfKernel(fusion.kernel), first_rank);
    // Where there are times, any other kernel joins the run only by having one.
    for (uint32_t i = 0; i < capture.kernels.size() && !has_times; ++i) NodeOfKernel(i);
    for (const msprof::Device& device : capture.devices) RETURN_IF_ERROR(AddRank(device));
    if (capture.devices.empty()) RETURN_IF_ERROR(AddRank({}));
    run_.problems.Merge(capture.problems);
    return absl::OkStatus();
  }

  Run Finish() override {
    UseRecordedRanksIfDistinct();
    return std::move(run_);
  }

 private:
  void NameModels() {
    model_names_.clear();
    for (const msprof::Model& model : capture_->models) {
      const std::string name = model.name != 0 ? std::string(capture_->names[model.name])
                                               : fmt::format("model {}", model.id);
      model_names_.push_back(*all_model_names_.insert(name).first);
    }
  }

  std::string_view ModelName(uint32_t model) const {
    return model == kNone ? "" : model_names_[model];
  }

  NodeId NodeOfOperator(uint32_t model, msprof::NameId name) {
    auto& [last_model, id] = operator_nodes_[name];
    if (id == kNone || last_model != model)
      id = NodeOfOperator(ModelName(model), capture_->names[name]);
    last_model = model;
    return id;
  }

  NodeId NodeOfOperator(std::string_view model, std::string_view name) {
    const auto entry = operators_.lazy_emplace(std::pair(model, name), [&](const auto& construct) {
      const NodeId id = run_.graph.AddNode({.kind = trace::NodeKind::kOperator,
                                            .text = name,
                                            .scope = {.model = model, .module = ModuleOf(name)},
                                            .match_key = name});
      construct(std::pair(model, run_.graph.node(id).text), id);  // That outlives the capture.
    });
    return entry->second;
  }

  NodeId NodeOfKernel(uint32_t index) {
    NodeId& id = kernel_nodes_[index];
    if (id == kNone) id = NodeOf(capture_->kernels[index]);
    return id;
  }

  NodeId NodeOf(const msprof::Kernel& kernel) {
    trace::Node node = {.kind = trace::NodeKind::kKernel,
                        .text = capture_->names[kernel.name],
                        .op_type = capture_->names[kernel.type],
                        .scope = {.model = ModelName(kernel.model)}};
    members_.clear();
    if (kernel.fusion != kNone) {
      for (const msprof::NameId name : capture_->OriginalsOf(capture_->fusions[kernel.fusion])) {
        members_.push_back(NodeOfOperator(kernel.model, name));
      }
    }
    NodeId& id = SlotOfKernel(node);
    if (id != kNone) return id;

    node.role = RoleOf(kernel, members_);
    if (members_.empty()) {
      node.scope.module = ModuleOf(node.text);
      node.match_key = node.text;
    }
    id = run_.graph.AddNode(node);
    for (const NodeId member : members_) {
      run_.graph.AddStep(
          {member, id, node.role == trace::Role::kFusion ? "fusion" : "lowering",
           kernel.fusion_is_inferred ? trace::Evidence::kInferred : trace::Evidence::kRecorded});
    }
    if (kernel.fusion != kNone)
      run_.memory[id] = ToMemory(capture_->fusions[kernel.fusion].memory.Unwrapped());
    return id;
  }

  // The node of the kernel with this model, name and `members_`, or kNone to be filled in. Only
  // hashes are kept, since the graph has the rest.
  NodeId& SlotOfKernel(const trace::Node& node) {
    // A fusion that was never launched has no type, so the members stand in for it.
    const auto key = [&](const trace::Node& of) {
      return std::tuple(of.scope.model, of.text, members_.empty() ? of.op_type : "");
    };
    for (size_t hash = absl::HashOf(key(node), members_);; ++hash) {
      NodeId& id = kernels_.try_emplace(hash, kNone).first->second;
      if (id == kNone ||
          (key(run_.graph.node(id)) == key(node) && MembersOf(run_.graph, id) == members_))
        return id;
    }
  }

  trace::Role RoleOf(const msprof::Kernel& kernel, const std::vector<NodeId>& members) const {
    if (members.empty()) return kernel.is_inserted ? trace::Role::kInserted : trace::Role::kSingle;
    if (std::ranges::count(members, members.front()) < std::ssize(members))
      return trace::Role::kFusion;
    return run_.graph.node(members.front()).text == capture_->names[kernel.name]
               ? trace::Role::kSingle
               : trace::Role::kRenamed;
  }

  void AddRecord(const msprof::Fusion& fusion, NodeId kernel, int32_t rank) {
    run_.fusion_records.push_back({
        .kernel = kernel,
        .rank = rank,
        .level = fusion.level,
        .type = std::string(capture_->names[fusion.type]),
        .thread = fusion.thread,
        .tick = fusion.tick,
        .time_ns = fusion.time_ns,
        .model_id =
            fusion.model == kNone ? std::nullopt : std::optional(capture_->models[fusion.model].id),
        .memory = ToMemory(fusion.memory),
    });
  }

  // As when the call that launched it is lost.
  bool IsNamelessKernel(const msprof::Launch& launch) const {
    return launch.kind == msprof::LaunchKind::kOther &&
           capture_->names[launch.runtime_type].starts_with("KERNEL");
  }

  absl::Status AddRank(const msprof::Device& device) {
    Rank rank = {static_cast<int32_t>(run_.ranks.size()), capture_->name, capture_->host_name,
                 device.id, capture_->chip.name};
    std::vector<Timing> timings(capture_->kernels.size());
    for (const msprof::TaskRun& run : device.runs) {
      all_time_ns_ += run.duration_ns;
      if (all_time_ns_ > kMaxTotalNs) {
        return absl::InvalidArgumentError(fmt::format(
            "{}: its tasks take over a century; hwts_frequency in info.json must be wrong",
            capture_->name));
      }
      const msprof::Launch* launch =
          run.launch == kNone ? nullptr : &capture_->launches[run.launch];
      if (launch != nullptr && launch->kind == msprof::LaunchKind::kCompute) {
        timings[launch->kernel].Add(run.duration_ns);
        rank.total_ns += run.duration_ns;
      } else if (run.IsOnComputeCore() && (launch == nullptr || IsNamelessKernel(*launch))) {
        rank.unjoined_ns += run.duration_ns;
      }
    }
    std::map<NodeId, Timing> by_node;  // Two loads of one model have the same nodes.
    for (uint32_t i = 0; i < timings.size(); ++i) {
      if (timings[i].run_count > 0) by_node[NodeOfKernel(i)].Add(timings[i]);
    }
    for (const auto& [node, timing] : by_node) run_.stats.push_back({node, rank.number, timing});
    run_.ranks.push_back(std::move(rank));
    recorded_ranks_.push_back(device.rank.value_or(-1));
    return absl::OkStatus();
  }

  void UseRecordedRanksIfDistinct() {
    const std::set<int32_t> distinct(recorded_ranks_.begin(), recorded_ranks_.end());
    if (distinct.size() < recorded_ranks_.size() || distinct.contains(-1)) return;
    for (Rank& rank : run_.ranks) rank.number = recorded_ranks_[rank.number];
    for (KernelStats& stats : run_.stats) stats.rank = recorded_ranks_[stats.rank];
    for (FusionRecord& record : run_.fusion_records) record.rank = recorded_ranks_[record.rank];
    std::ranges::sort(run_.ranks, {}, &Rank::number);
  }

  struct OperatorNode {
    uint32_t model = kNone;
    NodeId id = kNone;
  };

  Run run_;
  std::set<std::string> all_model_names_;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, NodeId> operators_;
  absl::flat_hash_map<size_t, NodeId> kernels_;
  std::vector<int32_t> recorded_ranks_;  // -1 where there is none.
  int64_t all_time_ns_ = 0;

  // These are for the capture being added.
  const Capture* capture_ = nullptr;
  std::vector<std::string_view> model_names_;
  std::vector<NodeId> kernel_nodes_;
  std::vector<OperatorNode> operator_nodes_;  // By name: the last one asked for.
  std::vector<NodeId> members_;               // Of the kernel being added.
};

}  // namespace

std::unique_ptr<AscendRun> AscendRun::Make() { return std::make_unique<RunBuilder>(); }

}  // namespace opblame::ingest

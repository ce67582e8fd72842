#include "service/report/views/chains.h"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "printer/outline.h"
#include "service/report/views/common.h"
#include "service/report/views/kernel_names.h"
#include "service/report/views/parts.h"
#include "service/report/views/words.h"

namespace opblame::views {
namespace {

using printer::Doc;
using printer::Style;
using printer::Styled;

// A chain, read outwards from the subject.
struct Walk {
  const v1::Chain* chain;
  bool is_backward;

  int length() const { return chain->steps_size(); }
  const v1::Node& node(int i) const { return chain->nodes(is_backward ? length() - 1 - i : i + 1); }
  const v1::Step& step(int i) const { return chain->steps(is_backward ? length() - 1 - i : i); }
};

// "aten::mm(f32[8,4], f32[4,2])". Backward work also names its forward operator.
std::string OperatorOf(const v1::Caller& caller) {
  std::string text;
  for (const v1::Frame& frame : caller.frames()) {
    if (frame.kind() != v1::FRAME_KIND_OPERATOR) continue;
    text = text.empty() ? frame.name() : fmt::format("{} for {}", frame.name(), text);
    if (&frame == &*caller.frames().rbegin() && !frame.detail().empty())
      text += fmt::format(" ({})", frame.detail());
  }
  return text;
}

Doc CallerTable(const v1::Explanation& explanation, int width) {
  if (explanation.callers().empty()) return {};
  const auto column = [](std::string heading) {
    return printer::Column{.heading = std::move(heading),
                           .shrink = printer::Shrink::kReluctantly,
                           .drop_if_empty = true};
  };
  printer::Table table({NumberColumn("time"),
                        NumberColumn("runs"),
                        {.heading = "phase", .drop_if_empty = true},
                        column("module"),
                        column("function"),
                        column("operator")});
  for (const v1::Caller& caller : explanation.callers()) {
    std::vector<std::string_view> modules;
    std::string function;
    for (const v1::Frame& frame : caller.frames()) {
      if (frame.kind() == v1::FRAME_KIND_MODULE) {
        const bool is_whole_path = frame.name().starts_with('/');
        if (is_whole_path) modules.clear();
        modules.push_back(std::string_view(frame.name()).substr(is_whole_path ? 1 : 0));
      }
      if (frame.has_source())
        function =
            fmt::format("{}({}): {}", frame.source().file(), frame.source().line(), frame.name());
    }
    table.AddRow({{Duration(caller.total_ns()), Style::kNumber},
                  Number(caller.run_count()),
                  NameOf(caller.phase()),
                  {fmt::to_string(fmt::join(modules, "/")), Style::kName},
                  {function, Style::kLocation},
                  OperatorOf(caller)});
  }
  const int64_t more = explanation.caller_count() - explanation.callers_size();
  return Lines({Styled(Style::kMuted, "called from"), table.ToDoc(width),
                more > 0 ? Remark(fmt::format("and {} more", Number(more))) : Doc()});
}

std::string_view Verb(bool is_backward, bool serves) {
  if (serves) return is_backward ? "added for " : "needed ";
  return is_backward ? "from " : "became ";
}

class ExplanationView {
 public:
  ExplanationView(const v1::Explanation& explanation, int64_t total_ns)
      : explanation_(explanation), total_ns_(total_ns) {
    for (const v1::Kernel& kernel : explanation.kernels()) kernels_[kernel.node_id()] = &kernel;
  }

  Doc ToDoc(int width) const {
    const v1::Node& subject = explanation_.subject();
    std::vector<Doc> branches = Branches(explanation_.chains_into(), true);
    for (Doc& branch : Branches(explanation_.chains_out_of(), false))
      branches.push_back(std::move(branch));
    Doc head = Title(subject);
    if (!subject.model().empty()) head << Styled(Style::kMuted, " in " + subject.model());
    if (!subject.compilation().empty())
      head << Styled(Style::kMuted, " (" + subject.compilation() + ")");
    const Doc facts =
        Lines({Facts(subject),
               branches.empty() && !explanation_.truncated() ? NoOrigin(subject) : Doc()});
    return Lines({printer::Outline(Lines({head, facts}), std::move(branches)),
                  explanation_.truncated() ? Remark("There are more chains than these.") : Doc(),
                  PartTable(explanation_, width), CallerTable(explanation_, width)});
  }

 private:
  const v1::Kernel* KernelOf(const v1::Node& node) const {
    const auto found = kernels_.find(node.id());
    return found == kernels_.end() ? nullptr : found->second;
  }

  Doc Title(const v1::Node& node) const {
    if (node.kind() == v1::NODE_KIND_SOURCE_LINE) {
      return {Styled(Style::kLocation, Location(node.source())), node.text().empty() ? "" : "  ",
              node.text()};
    }
    const std::string_view noun = node.kind() == v1::NODE_KIND_KERNEL     ? "kernel "
                                  : node.kind() == v1::NODE_KIND_OPERATOR ? "operator "
                                                                          : "";
    Doc title = {noun, Styled(Style::kName, node.id() == explanation_.subject().id()
                                                ? node.text()
                                                : ShortKernelName(node.text()))};
    if (!node.op_type().empty()) title << " " << Styled(Style::kType, {"(", node.op_type(), ")"});
    return title;
  }

  Doc Facts(const v1::Node& node) const {
    const v1::Kernel* kernel = KernelOf(node);
    if (kernel == nullptr) return {};
    std::string time = "no recorded run";
    if (kernel->run_count() > 0) {
      time = fmt::format("{} ({}) in {}", Duration(kernel->total_ns()),
                         Share(kernel->total_ns(), total_ns_), Count(kernel->run_count(), "run"));
    }
    if (kernel->run_count() > 1) {
      time += fmt::format(" of {} to {}", Duration(kernel->min_ns()), Duration(kernel->max_ns()));
    }
    return Lines({printer::Paragraph(time),
                  node.shape().empty() ? Doc() : printer::Paragraph(node.shape()),
                  MemoryOf(kernel->memory()), Companions(*kernel)});
  }

  static Doc MemoryOf(const v1::Memory& memory) {
    if (memory.total_bytes() == 0) return {};
    return printer::Paragraph(
        fmt::format("{}: {} in, {} out, {} weights, {} workspace", Bytes(memory.total_bytes()),
                    Bytes(memory.input_bytes()), Bytes(memory.output_bytes()),
                    Bytes(memory.weight_bytes()), Bytes(memory.workspace_bytes())));
  }

  // A kernel that is the subject has its members as branches instead.
  Doc Companions(const v1::Kernel& kernel) const {
    if (kernel.node_id() == explanation_.subject().id() || kernel.role() != v1::KERNEL_ROLE_FUSION)
      return {};
    std::vector<std::string_view> others = ViewsOf(kernel.members());
    std::erase(others, explanation_.subject().text());
    const bool is_member = std::ssize(others) < kernel.members_size();
    return printer::Paragraph((is_member ? "fused with " : "made from ") + ListWithin(others, 200));
  }

  Doc NoOrigin(const v1::Node& node) const {
    const v1::Kernel* kernel = KernelOf(node);
    if (kernel == nullptr) return Remark("It is in no kernel.");
    if (kernel->role() == v1::KERNEL_ROLE_SINGLE)
      return Remark("It is one operator, and no fusion is recorded.");
    if (kernel->role() == v1::KERNEL_ROLE_INSERTED)
      return Remark("Going by its name and type, the compiler inserted it.");
    return Remark("The input does not say what it was made from.");
  }

  std::vector<Doc> Branches(const google::protobuf::RepeatedPtrField<v1::Chain>& chains,
                            bool is_backward) const {
    // Chains come depth first, so each shares its start with the one before. `open[i]` is the
    // node at depth i of the last chain, with the branches that it has so far.
    std::vector<std::pair<Doc, std::vector<Doc>>> open(1);
    const auto close_to = [&](size_t depth) {
      for (; open.size() > depth + 1; open.pop_back()) {
        open[open.size() - 2].second.push_back(
            printer::Outline(open.back().first, open.back().second));
      }
    };
    for (int i = 0; i < chains.size(); ++i) {
      const Walk walk = {&chains[i], is_backward};
      int depth = i == 0 ? 0 : SharedLength(walk, {&chains[i - 1], is_backward});
      close_to(depth);
      for (; depth < walk.length(); ++depth) open.push_back({Branch(walk, depth), {}});
    }
    close_to(0);
    return open.front().second;
  }

  static int SharedLength(const Walk& a, const Walk& b) {
    int i = 0;
    while (i < std::min(a.length(), b.length()) && a.node(i).id() == b.node(i).id() &&
           a.step(i).pass() == b.step(i).pass()) {
      ++i;
    }
    return i;
  }

  Doc Branch(const Walk& walk, int depth) const {
    if (walk.node(depth).kind() == v1::NODE_KIND_DEVICE_KERNEL)
      return {Styled(Style::kMuted, "ran as "), Title(walk.node(depth))};
    const v1::Step& step = walk.step(depth);
    const std::string how =
        fmt::format("  [{}{}{}]", step.pass(), step.pass().empty() ? "" : ", ",
                    step.evidence() == v1::EVIDENCE_INFERRED ? "inferred" : "recorded");
    return Lines({{Styled(Style::kMuted, Verb(walk.is_backward, step.pass() == "serves")),
                   Title(walk.node(depth)), Styled(Style::kMuted, how)},
                  Facts(walk.node(depth))});
  }

  const v1::Explanation& explanation_;
  const int64_t total_ns_;
  std::map<uint32_t, const v1::Kernel*> kernels_;
};

}  // namespace

Doc View(const v1::ListChainsResponse& response, int width) {
  std::vector<Doc> sections;
  for (const v1::Explanation& explanation : response.explanations()) {
    sections.push_back(ExplanationView(explanation, response.total_ns()).ToDoc(width));
  }
  sections.push_back(
      ShownOf(response.explanations_size(), response.match_count(), "matching node"));
  return Sections(std::move(sections));
}

}  // namespace opblame::views

#include "service/report/html/summary_data.h"

#include "service/report/views/advice.h"
#include "service/report/views/common.h"
#include "service/report/views/kernel_names.h"

namespace opblame::html {
namespace {

void WritePhase(const v1::PhaseTime& phase, Json& json) {
  json.Open('{').Field("phase", views::NameOf(phase.phase()));
  json.Key("parts").List(views::PartsOf(phase.time())).Close('}');
}

void WriteEntry(const v1::BlameEntry& entry, Json& json) {
  json.Open('{').Field("origin", entry.origin()).Field("ns", entry.estimated_ns());
  json.Field("sharedNs", entry.shared_ns()).Field("flopsRate", entry.flops_rate());
  json.Field("bytesRate", entry.bytes_rate()).Field("peakShare", entry.peak_share());
  json.Field("isComputeBound", entry.bound() == v1::BOUND_COMPUTE).Close('}');
}

void WriteIdleTime(const v1::IdleTime& idle, Json& json) {
  json.Open('{').Field("cause", views::NameOf(idle.cause())).Field("ns", idle.step_ns());
  json.Field("origin", idle.origin()).Field("originNs", idle.origin_ns()).Close('}');
}

void WriteCollective(const v1::Collective& collective, Json& json) {
  json.Open('{').Field("kind", collective.kind()).Field("calls", collective.count());
  json.Field("ns", collective.step_ns()).Field("size", collective.bytes());
  json.Field("bytesRate", collective.bytes_rate()).Close('}');
}

void WriteRank(const v1::RankTime& rank, Json& json) {
  json.Open('{').Field("rank", rank.rank()).Field("wallNs", rank.step().wall_ns());
  json.Key("parts").List(views::PartsOf(rank.step())).Close('}');
}

void WriteStraggler(const v1::Straggler& late, Json& json) {
  json.Open('{').Field("rank", late.rank()).Field("ns", late.step_excess_ns());
  json.Field("place",
             late.origin().empty() ? views::ShortKernelName(late.kernel()) : late.origin());
  json.Close('}');
}

// That in which its cost is to be seen.
std::string_view ActivityOf(const v1::Finding& finding) {
  switch (finding.kind()) {
    case v1::FINDING_KIND_STARVED_DEVICE:
    case v1::FINDING_KIND_SYNC:
    case v1::FINDING_KIND_TINY_KERNELS:
      return "idle";
    case v1::FINDING_KIND_RECOMPILATION:
      return finding.work_ns() > 0 ? "idle" : "compute";
    case v1::FINDING_KIND_EXPOSED_COMMUNICATION:
      return "communication";
    case v1::FINDING_KIND_EXPOSED_COPIES:
      return "copy";
    case v1::FINDING_KIND_STRAGGLER:
      return finding.detail().empty() ? "idle" : "compute";
    case v1::FINDING_KIND_INSERTED_COPIES:
      return "all";
    default:
      return "compute";
  }
}

void WriteFinding(const v1::Finding& finding, Json& json) {
  json.Open('{').Field("title", views::TitleOf(finding.kind())).Field("origin", finding.origin());
  json.Field("ns", finding.cost_ns()).Field("message", finding.message());
  json.Field("advice", finding.advice()).Field("activity", ActivityOf(finding));
  if (finding.kind() == v1::FINDING_KIND_STRAGGLER) json.Field("rank", finding.rank());
  json.Close('}');
}

}  // namespace

void WriteSummary(const v1::SummarizeResponse& summary, Json& json) {
  json.Open('{').Field("wallNs", summary.step().wall_ns());
  json.Field("hasWallTime", summary.has_wall_time());
  json.Field("lacksPeaks",
             summary.flops() > 0 && !summary.has_peaks() && !summary.input().chips().empty());
  json.Field("beforeRecordingNs", summary.input().before_recording_ns());
  json.Key("parts").List(views::PartsOf(summary.step()));
  if (summary.has_step_spread())
    json.Key("spread").Row(summary.step_spread().min_ns(), summary.step_spread().max_ns());
  json.Field("by", views::NounOf(summary.by())).Field("entryCount", summary.entry_count());
  json.Field("kernelNs", summary.kernel_ns()).Field("unattributedNs", summary.unattributed_ns());
  json.Each("phases", summary.phases(), WritePhase).Each("entries", summary.entries(), WriteEntry);
  json.Each("idleTimes", summary.idle_times(), WriteIdleTime);
  json.Each("collectives", summary.collectives(), WriteCollective);
  json.Each("ranks", summary.ranks(), WriteRank);
  json.Each("stragglers", summary.stragglers(), WriteStraggler);
  json.Each("findings", summary.findings(), WriteFinding);
  WriteInput(summary.input(), json.Key("input"));
  json.Close('}');
}

}  // namespace opblame::html

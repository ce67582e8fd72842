#include "tests/fuzz/targets.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "parser/aoa/analysis.h"
#include "parser/aoa/expansion.h"
#include "parser/aoa/inventory_files.h"
#include "parser/archive/archive.h"
#include "parser/io/text.h"
#include "parser/json/list_reader.h"
#include "parser/json/trace_event.h"
#include "parser/layout/doc_json.h"
#include "parser/layout/tree_json.h"
#include "parser/lock/lock.h"
#include "parser/msprof/raw_records.h"
#include "parser/python/ast_dump.h"
#include "parser/xla/module.h"
#include "service/ingest/ascend/ascend.h"
#include "service/ingest/format.h"
#include "service/report/export/export.h"
#include "tests/fuzz/calls.h"
#include "tests/fuzz/properties.h"

namespace opblame::ingest {
extern const Format kOnnxRuntime, kPyTorch, kRunFile, kTensorRt, kXla;
}

namespace opblame::fuzz {
namespace {

namespace aoa = parser::aoa;
namespace msprof = parser::msprof;
using parser::File;
using Files = std::span<const File>;

// In a buffer of its exact size, so that reading one byte too many is caught.
std::vector<char> BytesOf(const File& file) {
  std::vector<char> bytes(file.size());
  Require(file.Read(0, bytes).ok(), "a file in memory can be read");
  return bytes;
}

// The parser is reached through its importer, which trusts the indices that it gives.
template <const ingest::Format& kFormat>
void Import(Files files) {
  const std::vector<File> own = kFormat.select(files);
  if (own.empty()) return;
  if (const absl::StatusOr<ingest::Run> run = kFormat.read(own); run.ok()) CheckRun(*run);
}

absl::Status Export(const msprof::Capture& capture) {
  std::mutex mutex;
  std::map<std::string, std::string> files;
  const exporting::Sink sink = [&](std::string_view name, std::string_view bytes) {
    const std::lock_guard lock(mutex);
    files[std::string(name)] += bytes;
    return absl::OkStatus();
  };
  Require(exporting::WriteCsv(capture, sink).ok(), "any capture has tables");
  Require(exporting::WriteTimeline(capture, sink).ok(), "any capture has a timeline");
  for (const auto& [name, text] : files) name.ends_with(".csv") ? CheckCsv(text) : CheckJson(text);
  return absl::OkStatus();
}

void ReadCaptures(Files files) {
  const std::vector<msprof::CaptureFiles> captures = msprof::FindCaptures(files);
  if (const absl::StatusOr<ingest::Run> run = ingest::ReadRawCaptures(captures, Export); run.ok())
    CheckRun(*run);
}

void ListRecords(Files files) {
  parser::Problems problems;
  const auto describe = [](parser::Place, const msprof::DescribeRecord& fields) {
    for (const msprof::RawField& field : fields())
      Require(parser::IsValidUtf8(field.value), "a record's fields are UTF-8");
  };
  for (const msprof::CaptureFiles& capture : msprof::FindCaptures(files)) {
    for (const std::string_view family : msprof::RawFamilies())
      msprof::ForEachRawRecord(capture, family, problems, describe).IgnoreError();
  }
}

void ReadJsonValue(parser::json::Cursor& json, int depth) {
  const char first = json.Peek();
  if (depth == 8) return json.Skip();
  if (first == '{') return json.ForEachMember([&](auto) { ReadJsonValue(json, depth + 1); });
  if (first == '[') return json.ForEachElement([&] { ReadJsonValue(json, depth + 1); });
  if (first == '"') {
    json.String();
  } else if (const std::optional<int64_t> number = parser::json::Scaled(json.Raw(), depth)) {
    Require(std::abs(*number) <= int64_t{1} << 62, "two scaled numbers can be added");
  }
}

// Each object is read by a reader that has seen those before it, and by a new one.
void CheckTemplates(std::string_view text) {
  struct Reader {
    auto Read(std::string_view text) {
      parser::json::Cursor json(text);
      reader.Read(json);
      return std::tuple(json.ok(), json.met_damage(), json.position(), event.phase, event.category,
                        event.name, event.process, event.start, event.id, dims);
    }
    parser::json::TraceEvent event;
    std::string_view dims;
    parser::json::TraceEventReader reader{event, {{"Input Dims", &dims}}};
  };
  Reader taught;
  size_t start = text.find('{');
  for (int count = 0; start != text.npos && count < 64;
       start = text.find('{', start + 1), ++count) {
    Require(taught.Read(text.substr(start)) == Reader().Read(text.substr(start)),
            "a template gives what parsing does");
  }
}

void ReadJson(Files files) {
  const std::vector<char> bytes = BytesOf(files[0]);
  parser::json::Cursor whole({bytes.data(), bytes.size()});
  ReadJsonValue(whole, 0);
  Require(whole.position() <= bytes.size(), "a cursor stays within its text");
  parser::json::Cursor loose({bytes.data(), bytes.size()});
  loose.ForEachLooseMember([&](auto) {
    Require(loose.Loose().size() <= loose.position(), "a loose value has been consumed");
  });
  parser::Problems problems;
  const parser::json::ListReader reader = {
      "traceEvents", [](auto& json, parser::Place) { ReadJsonValue(json, 0); },
      [](std::string_view, auto& json) { json.Strings(); }};
  ReadList(files[0], reader, problems).IgnoreError();
  CheckTemplates({bytes.data(), bytes.size()});
}

void DecodeHloProto(Files files) {
  const std::vector<char> bytes = BytesOf(files[0]);
  parser::Problems problems;
  CheckModule(parser::xla::DecodeHloProto({bytes.data(), bytes.size()}, {}, problems));
}

void ReadInventory(Files files) {
  if (const auto inventory = aoa::ReadInventory(files); inventory.ok()) {
    for (uint32_t i = 0; i < inventory->size(); ++i)
      Require(inventory->Find((*inventory)[i].name) == i, "a tensor is found by its name");
  }
  aoa::ChooseInventoryFiles("folder", {files.begin(), files.end()}).IgnoreError();
}

// The files are the rules, the source, and then any destination and save rules.
void CheckRules(Files files) {
  const absl::StatusOr<aoa::Rules> rules = aoa::ReadRules(files[0]);
  if (!rules.ok() || files.size() < 2) return;
  const absl::StatusOr<aoa::Inventory> source = aoa::ReadInventory(files.subspan(1, 1));
  const absl::StatusOr<aoa::Inventory> model =
      aoa::ReadInventory(files.subspan(2, files.size() > 2));
  if (!source.ok() || !model.ok()) return;
  const aoa::Inventory* destination = files.size() > 2 ? &*model : nullptr;
  CheckDiagnostics(aoa::Expand(*rules, *source, destination).errors, *rules);
  const aoa::Analysis analysis(*rules, *source, destination);
  CheckDiagnostics(analysis.diagnostics(), *rules);
  for (const aoa::Result& result : analysis.Results()) analysis.Trace(result.name).IgnoreError();
  if (files.size() < 4) return;
  if (const absl::StatusOr<aoa::Rules> save = aoa::ReadRules(files[3]); save.ok())
    CheckDiagnostics(analysis.CheckSaveRules(*save), *save);
}

void ReadDocument(Files files) {
  const std::vector<char> bytes = BytesOf(files[0]);
  if (const auto records = parser::ReadDocJson("file", {bytes.data(), bytes.size()}); records.ok())
    CheckRecords(*records);
}

template <auto kRead>
void ReadTree(Files files) {
  const std::vector<char> bytes = BytesOf(files[0]);
  if (const auto records = kRead("file", {bytes.data(), bytes.size()}); records.ok())
    CheckRecords(*records);
}

void ReadLock(Files files) {
  const absl::StatusOr<parser::lock::Lock> lock = parser::lock::Read(files[0]);
  if (!lock.ok()) return;
  const std::string text = parser::lock::Write(*lock);
  const absl::StatusOr<parser::lock::Lock> again = parser::lock::Read(File::InMemory("", text));
  Require(again.ok() && parser::lock::Write(*again) == text, "a lock file reads back as written");
}

void Unpack(Files files) {
  parser::Problems problems;
  const auto unpacked =
      parser::Unpack(files, problems, {.max_bytes = 1 << 20, .max_file_count = 100});
  if (!unpacked.ok()) return;
  // This also reaches gzip and UTF-16.
  for (const File& file : *unpacked) parser::ReadText(file, 1 << 20).IgnoreError();
}

// Where targets share a reader, their seeds lead to different parts of it.
constexpr Target kTargets[] = {
    {"aoa_inventory", "model.tsv", ReadInventory},
    {"aoa_pickle", "0.metadata", ReadInventory},
    {"aoa_rules", "load.aoa", CheckRules},
    {"archive", "job.tar", Unpack},
    {"inductor_log", "compile.log", Import<ingest::kPyTorch>},
    {"json", "trace.json", ReadJson},
    {"kineto", "trace.json", Import<ingest::kPyTorch>},
    {"layout_document", "document.json", ReadDocument},
    {"layout_tree", "tree.json", ReadTree<parser::ReadTreeJson>},
    {"lock", "fusions.lock", ReadLock},
    {"msprof", "notes", ReadCaptures},
    {"msprof_csv", "op_summary.csv", Import<ingest::kAscend>},
    {"msprof_records", "notes", ListRecords},
    {"msprof_side_files", "notes", ReadCaptures},
    {"nsight", "report.sqlite", Import<ingest::kPyTorch>},
    {"onnx_runtime", "profile.json", Import<ingest::kOnnxRuntime>},
    {"python_dump", "dump.txt", ReadTree<parser::ReadAstDump>},
    {"rpc_runs", "call", CallOnRuns},
    {"rpc_texts", "call", CallOnTexts},
    {"run_file", "run.json", Import<ingest::kRunFile>},
    {"tensorrt", "net.graph.json", Import<ingest::kTensorRt>},
    {"torch_npu_database", "ascend_pytorch_profiler.db", Import<ingest::kAscend>},
    {"torch_npu_records", "notes", Import<ingest::kAscend>},
    {"torch_npu_trace", "trace_view.json", Import<ingest::kAscend>},
    {"xla_json", "host.trace.json", Import<ingest::kXla>},
    {"xla_proto", "module.pb", DecodeHloProto},
    {"xla_text", "module.txt", Import<ingest::kXla>},
    {"xplane", "profile.xplane.pb", Import<ingest::kXla>},
};

}  // namespace

void Target::Run(std::string_view input) const {
  constexpr std::string_view kNextFile = "\n@@ ";
  std::vector<File> files;
  for (std::string_view file_name = first_file;; file_name = parser::TakeLine(input)) {
    const size_t end = input.find(kNextFile);
    files.push_back(File::InMemory(file_name, std::string(input.substr(0, end))));
    if (end == std::string_view::npos) break;
    input.remove_prefix(end + kNextFile.size());
  }
  read(files);
}

const Target& TargetNamed(std::string_view name) {
  const auto* const found = std::ranges::find(kTargets, name, &Target::name);
  if (found != std::end(kTargets)) return *found;
  std::cerr << "name one of these targets:\n";
  for (const Target& target : kTargets) std::cout << target.name << '\n';
  std::exit(2);
}

}  // namespace opblame::fuzz

// Times one job once, prints its CPU milliseconds as JSON, and saves its output.
//
//   printer_bench doc RECORDS OUTPUT
//   printer_bench table ROWS OUTPUT
//   printer_bench autograph|readable DUMP_FILE OUTPUT

#include <ctime>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "printer/doc.h"
#include "printer/render.h"
#include "printer/render_tree.h"
#include "printer/table.h"
#include "service/report/printing/tree.h"
#include "tests/support/files.h"
#include "tests/support/status_matchers.h"

namespace opblame {
namespace {

using printer::Doc;
using testing::Unwrap;

// The CPU milliseconds since the last call.
double Lap() {
  static std::clock_t last = 0;
  const std::clock_t now = std::clock();
  return 1000.0 * static_cast<double>(now - std::exchange(last, now)) / CLOCKS_PER_SEC;
}

Doc Bracketed(const char* opener, std::vector<Doc> items, const char* closer) {
  return printer::Group({opener,
                         printer::Indent({printer::SoftLine(),
                                          printer::Join(std::move(items), {",", printer::Line()})}),
                         printer::SoftLine(), closer});
}

Doc Record(int id) {
  std::vector<Doc> shape;
  shape.reserve(id % 24 + 1);
  for (int axis = 0; axis <= id % 24; ++axis) {
    const fmt::format_int size((7 * id + 13 * axis) % 512);
    shape.emplace_back(std::string_view(size.data(), size.size()));
  }
  const std::string number = std::to_string(id);
  return Bracketed(
      "{",
      {{R"("id": )", number},
       {R"("name": )", "\"op_" + number + "\""},
       {R"("shape": )", Bracketed("[", std::move(shape), "]")},
       {R"("attrs": )",
        Bracketed("{", {{R"("dtype": )", R"("float32")"}, {R"("fused": )", "true"}}, "}")}},
      "}");
}

std::string TimeDoc(int count) {
  Lap();
  std::vector<Doc> records;
  records.reserve(count);
  for (int id = 0; id < count; ++id) records.push_back(Record(id));
  const Doc doc = Bracketed("[", std::move(records), "]");
  const double build = Lap();
  std::string text = printer::Render(doc);
  fmt::print(R"({{"build": {}, "print": {}}})", build, Lap());
  return text;
}

std::string TimeTable(int rows) {
  Lap();
  printer::Table table({{.heading = "kernel", .shrink = printer::Shrink::kReadily},
                        {.heading = "source", .shrink = printer::Shrink::kReluctantly},
                        {.heading = "time", .alignment = printer::Alignment::kRight}});
  for (int row = 0; row < rows; ++row) {
    const std::string number = std::to_string(row);
    table.AddRow({{"triton_poi_fused_add_mul_native_layer_norm_" + number, printer::Style::kName},
                  "models/encoder/attention.py:" + number,
                  number + " us"});
  }
  const double build = Lap();
  std::string text = printer::Render(table.ToDoc(80));
  fmt::print(R"({{"build": {}, "print": {}}})", build, Lap());
  return text;
}

std::string TimeTree(printer::TreeStyle style, const std::string& path) {
  const std::string dump = testing::ReadBytes(path);
  Lap();
  const printer::Tree tree =
      Unwrap(service::BuildTree(Unwrap(service::ReadTreeRecords(path, dump))));
  const double build = Lap();
  std::string text = printer::RenderTree(tree, {.style = style});
  fmt::print(R"({{"build": {}, "print": {}}})", build, Lap());
  return text;
}

std::string Time(const std::string& job, const std::string& input) {
  if (job == "doc") return TimeDoc(std::stoi(input));
  if (job == "table") return TimeTable(std::stoi(input));
  return TimeTree(
      job == "autograph" ? printer::TreeStyle::kAutograph : printer::TreeStyle::kReadable, input);
}

}  // namespace
}  // namespace opblame

int main(int argc, char** argv) try {
  if (argc != 4) return 2;
  opblame::testing::WriteBytes(argv[3], opblame::Time(argv[1], argv[2]));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}

#include "printer/table.h"

#include <gtest/gtest.h>

#include "printer/outline.h"
#include "printer/render.h"

namespace opblame::printer {
namespace {

Table Kernels() {
  Table table({{.heading = "kernel", .shrink = Shrink::kReadily},
               {.heading = "note", .drop_if_empty = true},
               {.heading = "time", .alignment = Alignment::kRight}});
  table.AddRow({{"fused_add_relu_33", Style::kName}, "", "1.5 ms"});
  table.AddRow({"卷积层卷积层", "", "2 s"});
  table.AddRow({"idle"});
  return table;
}

TEST(TableTest, AlignsColumnsByDisplayWidth) {
  EXPECT_EQ(Render(Kernels().ToDoc(80)),
            "kernel               time\n"
            "fused_add_relu_33  1.5 ms\n"
            "卷积层卷积层          2 s\n"
            "idle");
}

TEST(TableTest, ShortensNamesInTheMiddle) {
  EXPECT_EQ(Render(Kernels().ToDoc(18)),
            "kernel        time\n"
            "fused…u_33  1.5 ms\n"
            "卷积…积层      2 s\n"
            "idle");
}

TEST(TableTest, OverhangsRatherThanGoBelowTheMinimum) {
  EXPECT_EQ(Render(Kernels().ToDoc(0)), Render(Kernels().ToDoc(16)));
}

TEST(TableTest, ShrinksTheWidestColumnFirstAndAReluctantOneLess) {
  const auto fit = [](Shrink first, int width) {
    Table table({{.shrink = first, .min_width = 1}, {.shrink = Shrink::kReadily, .min_width = 1}});
    table.AddRow({"abcdefghijklmnopqrst", "0123456789"});
    return Render(table.ToDoc(width));
  };
  EXPECT_EQ(fit(Shrink::kReadily, 23), "abcde…pqrst  0123456789");
  EXPECT_EQ(fit(Shrink::kReadily, 12), "ab…st  01…89");
  EXPECT_EQ(fit(Shrink::kReluctantly, 17), "abcde…qrst  01…89");
}

TEST(TableTest, MeasuresCellsAsTheyAreEscaped) {
  Table table({{}, {}});
  table.AddRow({"a\nb", "x", "ignored"});
  table.AddRow({"c", {"y", Style::kError}});
  EXPECT_EQ(Render(table.ToDoc(80), {.format = Format::kAnsi}),
            "a\\nb  x\nc     \x1b[1;31my\x1b[0m");
}

TEST(OutlineTest, GuidesRunPastWrappedAndNestedChildren) {
  const Doc outline = Outline("fused", {Outline("add", {Paragraph("one two three")}), "relu"});
  EXPECT_EQ(Render(outline, {.width = 14}),
            "fused\n"
            "├─ add\n"
            "│  └─ one two\n"
            "│     three\n"
            "└─ relu");
}

}  // namespace
}  // namespace opblame::printer

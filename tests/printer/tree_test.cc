#include "printer/tree.h"

#include <algorithm>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "printer/render_tree.h"
#include "tests/support/status_matchers.h"

namespace opblame::printer {
namespace {

using ::opblame::testing::FailsWith;

Tree Conv() {
  Tree tree;
  const Tree::Id shape = tree.List({tree.Atom("1"), tree.Atom("3"), tree.Atom("224")});
  const Tree::Id input = tree.Node("Var", {{"name", tree.String("x")}, {"shape", shape}});
  tree.Node("Conv", {{"input", input},
                     {"bias", tree.None()},
                     {"pads", tree.Tuple({})},
                     {"__origin", tree.Unset()}});
  return tree;
}

Tree Chain(int depth) {
  Tree tree;
  Tree::Id id = tree.Node("Leaf");
  for (int level = 0; level < depth; ++level) id = tree.Node("N", {{"x", id}});
  return tree;
}

TEST(TreeTest, AValueTakesOneLineExactlyWhenItFits) {
  const std::string line =
      R"(Conv(input=Var(name="x", shape=[1, 3, 224]), bias=None, pads=(), __origin=<unset>))";
  const int width = static_cast<int>(line.size());
  EXPECT_EQ(RenderTree(Conv(), {.width = width}), line + "\n");
  EXPECT_EQ(RenderTree(Conv(), {.width = width - 1}),
            "Conv:\n"
            "| input=Var(name=\"x\", shape=[1, 3, 224])\n"
            "| bias=None\n"
            "| pads=()\n"
            "| __origin=<unset>\n");
}

TEST(TreeTest, TheReadableStyleEscapesEverything) {
  Tree tree;
  tree.Node("A\x1b", {{"f\n", tree.Tuple({tree.String("\"\n| g=1")})},
                      {"", tree.Bytes("'\xff")},
                      {"h", tree.Atom("\r")}});
  EXPECT_EQ(RenderTree(tree), R"(A\x1b(f\n=("\"\n| g=1",), b"'\xff", h=\r))"
                              "\n");
}

TEST(TreeTest, OptionsCapAndHide) {
  EXPECT_EQ(RenderTree(Conv(), {.max_items = 1, .hide_empty = true}),
            "Conv(input=Var(name=\"x\", shape=[1, … 2 more]))\n");
  EXPECT_EQ(RenderTree(Conv(), {.max_depth = 1, .hide_annotations = true}),
            "Conv(input=Var(…), bias=None, pads=())\n");
  EXPECT_EQ(RenderTree(Conv(), {.width = 0, .max_depth = 2, .hide_empty = true}),
            "Conv:\n| input=Var:\n| | name=\"x\"\n| | shape=[…]\n");
}

TEST(TreeTest, TheAutographStylePrintsNumbersInLists) {
  EXPECT_EQ(RenderTree(Conv(), {.style = TreeStyle::kAutograph, .max_items = 2}),
            "Conv:\n"
            "| input=Var:\n"
            "| | name=u\"x\"\n"
            "| | shape=[\n"
            "| | | 1\n"
            "| | | 3\n"
            "| | | … 1 more\n"
            "| | ]\n"
            "| bias=None\n"
            "| pads=()\n"
            "| __origin=<unset>\n");
}

TEST(TreeTest, TheAutographStyleColoursEmptyGuidesAndEscapesHtml) {
  Tree tree;
  tree.Node("A", {{"f", tree.Atom("<")}});
  EXPECT_EQ(RenderTree(tree, {.style = TreeStyle::kAutograph, .format = Format::kAnsi}),
            "\x1b[2m\x1b[0m\x1b[1mA\x1b[0m:\n"
            "\x1b[2m| \x1b[0m\x1b[34mf\x1b[0m=\x1b[35m<\x1b[0m\n");
  EXPECT_THAT(RenderTree(tree, {.style = TreeStyle::kAutograph, .format = Format::kHtml}),
              ::testing::EndsWith("=<span class=\"op-number\">&lt;</span>\n"));
}

TEST(TreeTest, TheItemsOfARootListAreRoots) {
  Tree tree;
  EXPECT_EQ(RenderTree(tree), "");
  tree.List({tree.Node("Pass"), tree.List({tree.None()}), Tree::Id{99}});
  EXPECT_EQ(RenderTree(tree), "Pass()\n[None]\n<unset>\n");
  EXPECT_EQ(RenderTree(tree, {.max_items = 1}), "Pass()\n… 2 more\n");
}

TEST(TreeTest, AMillionLevelsPrintInLinearSpace) {
  const Tree chain = Chain(1'000'001);
  std::string last_chunks;
  const Sink keep_last = [&last_chunks](std::string_view chunk) {
    last_chunks.erase(0, last_chunks.size() / 2).append(chunk);
    return absl::OkStatus();
  };
  EXPECT_TRUE(RenderTreeTo(keep_last, chain, {.width = 20}).ok());
  EXPECT_TRUE(last_chunks.ends_with("\n|×1000000 x=N:\n|×1000000 | x=Leaf()\n"));
  EXPECT_EQ(RenderTree(chain, {.width = kUnlimitedWidth}).size(), 5 * 1'000'001 + 7);
}

TEST(TreeTest, SharingThatExplodesMeetsALimit) {
  Tree tree;
  Tree::Id id = tree.None();
  for (int level = 0; level < 64; ++level) id = tree.Node("N", {{"a", id}, {"b", id}});
  std::string text;
  for (const TreeStyle style : {TreeStyle::kReadable, TreeStyle::kAutograph}) {
    EXPECT_THAT(RenderTreeTo(AppendTo(text), tree, {.style = style}, {.max_bytes = 100'000}),
                FailsWith(absl::StatusCode::kResourceExhausted, "100000 bytes"));
  }
  EXPECT_THAT(RenderTreeTo(AppendTo(text), tree, {.width = kUnlimitedWidth}, {.max_steps = 1000}),
              FailsWith(absl::StatusCode::kResourceExhausted, "1000 steps"));
}

}  // namespace
}  // namespace opblame::printer

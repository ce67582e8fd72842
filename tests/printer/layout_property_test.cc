// Seeded random documents, against the rules of layout applied in the plainest and slowest way.

#include <map>
#include <random>
#include <regex>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "printer/doc.h"
#include "printer/render.h"
#include "printer/text.h"

namespace opblame::printer {
namespace {

enum class Op : uint8_t {
  kText,
  kLine,
  kSoftLine,
  kHardLine,
  kConcat,
  kGroup,
  kFill,
  kNest,
  kAlign,
  kStyled,
  kIfBreak,
};

// A document in both forms.
struct Model {
  Op op;
  std::string text;
  int columns = 0;
  GroupId id = GroupId::kNone;
  bool breaks = false;
  std::vector<Model> parts;
  Doc doc;
};

class Generator {
 public:
  Generator(int seed, bool with_if_break) : random_(seed), with_if_break_(with_if_break) {}

  Model Make(int depth) {
    if (depth == 0 || Below(4) == 0) return Leaf();
    Model model = {.op = static_cast<Op>(4 + Below(with_if_break_ ? 7 : 6))};
    if (Below(4) == 0) model.op = Op::kGroup;
    std::vector<Doc> docs;
    for (int count = model.op == Op::kIfBreak ? 2 : Below(7); count > 0; --count) {
      model.parts.push_back(Make(depth - 1));
      model.breaks |= model.parts.back().breaks;
      docs.push_back(model.parts.back().doc);
      if (Below(2) == 0) model.parts.back().doc = {};  // Unshared parts are reused in place.
    }
    model.doc = Combine(model, std::move(docs));
    return model;
  }

 private:
  int Below(size_t limit) { return static_cast<int>(random_() % limit); }

  Model Leaf() {
    const std::vector<std::string> words = {"", "a", "b ", "add", "宽字", "a_rather_long_name"};
    const int choice = Below(100);
    if (choice < 25) return {.op = Op::kLine, .doc = Line()};
    if (choice < 40) return {.op = Op::kSoftLine, .doc = SoftLine()};
    if (choice < 42) return {.op = Op::kHardLine, .breaks = true, .doc = HardLine()};
    const std::string& word = words[Below(words.size())];
    return {.op = Op::kText, .text = word, .doc = word};
  }

  Doc Body(std::vector<Doc> docs) {
    if (Below(2) == 0) return Concat(std::move(docs));
    Doc body;
    for (Doc& doc : docs) body << std::move(doc);
    return body;
  }

  Doc Combine(Model& model, std::vector<Doc> docs) {
    if (Below(2) == 0) model.id = ids_[Below(ids_.size())];
    switch (model.op) {
      case Op::kGroup:
        if (Below(20) > 0) return Group(Body(std::move(docs)), model.id);
        model.breaks = true;
        return BrokenGroup(Body(std::move(docs)), model.id);
      case Op::kFill:
        return Fill(std::move(docs));
      case Op::kNest:
        return Nest(model.columns = Below(8) - 2, Body(std::move(docs)));
      case Op::kAlign:
        return Align(Body(std::move(docs)));
      case Op::kStyled:
        return Styled(static_cast<Style>(Below(6)), Body(std::move(docs)));
      case Op::kIfBreak:
        return IfBreak(docs[0], docs[1], model.id);
      default:
        return Body(std::move(docs));
    }
  }

  std::mt19937 random_;
  bool with_if_break_;
  // Small ids and large ones are stored differently.
  std::vector<GroupId> ids_ = {GroupId{1}, GroupId{2}, GroupId{1000}};
};

class Reference {
 public:
  explicit Reference(int width) : width_(width) {}

  std::string Print(const Model& root) {
    for (stack_ = {{&root, false, 0}}; !stack_.empty();) {
      Task task = stack_.back();
      stack_.pop_back();
      const Model& model = *task.model;
      if (model.op == Op::kGroup) Decide(task);
      if (model.op == Op::kNest) task.indent = std::max(task.indent + model.columns, 0);
      if (model.op == Op::kAlign) task.indent = column_;
      if (model.op == Op::kFill) {
        StepFill(task);
      } else if (IsNewline(task)) {
        after_flat_newline_ |= task.flat;
        text_.erase(text_.find_last_not_of(' ') + 1).append("\n").append(task.indent, ' ');
        column_ = task.indent;
      } else {
        const std::string text = model.op == Op::kLine ? " " : model.text;
        text_ += text;
        column_ += static_cast<int>(DisplayWidth(text));
        Expand(task, stack_);
      }
    }
    return text_;
  }

 private:
  struct Task {
    const Model* model;
    bool flat;
    int indent;
    size_t first_part = 0;
  };

  static bool IsNewline(const Task& task) {
    const Op op = task.model->op;
    return op == Op::kHardLine || (!task.flat && (op == Op::kLine || op == Op::kSoftLine));
  }

  void Expand(const Task& task, std::vector<Task>& stack) {
    const Model& model = *task.model;
    if (model.op == Op::kIfBreak) {
      const bool flat = model.id == GroupId::kNone ? task.flat : !is_broken_[model.id];
      return stack.push_back({&model.parts[flat ? 1 : 0], task.flat, task.indent});
    }
    for (size_t part = model.parts.size(); part-- > task.first_part;) {
      stack.push_back({&model.parts[part], task.flat, task.indent});
    }
  }

  bool Fits(std::vector<Task> stack, bool must_be_flat) {
    int room = width_ - column_;
    for (int spaces = 0; room >= 0 && !stack.empty();) {
      Task task = stack.back();
      stack.pop_back();
      if (IsNewline(task)) break;
      if (task.model->op == Op::kGroup && task.model->breaks) {
        if (must_be_flat) return false;
        task.flat = false;
      }
      if (task.model->op == Op::kLine) ++spaces;
      if (!task.model->text.empty()) {
        room -= std::exchange(spaces, 0) + static_cast<int>(DisplayWidth(task.model->text));
      }
      Expand(task, stack);
    }
    return room >= 0;
  }

  void Decide(Task& group) {
    const bool inherits = !std::exchange(after_flat_newline_, false) && group.flat;
    std::vector<Task> line = stack_;
    line.push_back({group.model, true, 0});
    group.flat = !group.model->breaks && (inherits || Fits(line, false));
    is_broken_[group.model->id] = !group.flat;
  }

  void StepFill(const Task& fill) {
    const size_t left = fill.model->parts.size() - fill.first_part;
    if (left == 0) return;
    const Model* item = &fill.model->parts[fill.first_part];
    const bool item_fits = Fits({{item, true, 0}}, true);
    const bool pair_fits =
        left > 2 ? Fits({{item + 2, true, 0}, {item + 1, true, 0}, {item, true, 0}}, true)
                 : item_fits;
    if (left > 2) stack_.push_back({fill.model, fill.flat, fill.indent, fill.first_part + 2});
    if (left > 1) stack_.push_back({item + 1, pair_fits, fill.indent});
    stack_.push_back({item, item_fits, fill.indent});
  }

  const int width_;
  std::vector<Task> stack_;
  std::map<GroupId, bool> is_broken_;
  std::string text_;
  int column_ = 0;
  bool after_flat_newline_ = false;
};

TEST(LayoutPropertyTest, EqualsThePlainStatementOfTheRules) {
  for (int seed = 0; seed < 1500; ++seed) {
    const Model model = Generator(seed, /*with_if_break=*/seed % 2 == 0).Make(2 + seed % 5);
    for (const int width : {0, 7, 20, 45, 300}) {
      ASSERT_EQ(Render(model.doc, {.width = width}), Reference(width).Print(model))
          << "seed " << seed << ", width " << width;
    }
  }
}

TEST(LayoutPropertyTest, JoinEqualsItsPartsInARow) {
  for (int seed = 0; seed < 500; ++seed) {
    Generator generator(seed, /*with_if_break=*/true);
    const Doc separator = generator.Make(seed % 3).doc;
    std::vector<Doc> items = {generator.Make(1).doc};
    Doc row = items.front();
    for (int count = seed % 4; count > 0; --count) {
      row << separator << items.emplace_back(generator.Make(1).doc);
    }
    for (int width = 0; width < 40; ++width) {
      ASSERT_EQ(Render(Group(Join(items, separator)), {.width = width}),
                Render(Group(row), {.width = width}))
          << "seed " << seed << ", width " << width;
    }
  }
}

TEST(LayoutPropertyTest, WidthChangesOnlyWhiteSpace) {
  for (int seed = 0; seed < 300; ++seed) {
    const Doc doc = Generator(seed, /*with_if_break=*/false).Make(5).doc;
    const auto visible = [&doc](int width) {
      std::string text = Render(doc, {.width = width});
      EXPECT_EQ(text.find(" \n"), std::string::npos);
      std::erase_if(text, [](char byte) { return byte == ' ' || byte == '\n'; });
      return text;
    };
    ASSERT_EQ(visible(seed % 50), visible(kUnlimitedWidth)) << "seed " << seed;
  }
}

TEST(LayoutPropertyTest, FormatsChangeOnlyMarkup) {
  const std::regex markup("\x1b\\[[0-9;]*m|<[^>]*>");
  for (int seed = 0; seed < 200; ++seed) {
    const Doc doc = Generator(seed, /*with_if_break=*/true).Make(4).doc;
    for (const Format format : {Format::kAnsi, Format::kHtml}) {
      ASSERT_EQ(std::regex_replace(Render(doc, {.width = 30, .format = format}), markup, ""),
                Render(doc, {.width = 30}))
          << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace opblame::printer

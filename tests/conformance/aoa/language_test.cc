// Holds the checker to what Paddle answered, and to the model-labelled mistakes.
#include <sha2.h>

#include <map>
#include <set>

#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include "parser/aoa/analysis.h"
#include "parser/aoa/expansion.h"
#include "parser/aoa/inventory_files.h"
#include "tests/conformance/aoa/cases.h"
#include "tests/support/status_matchers.h"

namespace opblame::parser::aoa {
namespace {

using ::testing::IsEmpty;
using testing::Json;
using testing::Text;
using testing::Texts;
using testing::Unwrap;

std::vector<int64_t> Integers(const Json& list) {
  std::vector<int64_t> integers;
  for (const Json& item : list.GetArray()) integers.push_back(item.GetInt64());
  return integers;
}

Inventory InventoryOf(const Json& list) {
  rapidjson::StringBuffer text;
  rapidjson::Writer writer(text);
  list.Accept(writer);
  return Unwrap(ReadInventory({{File::InMemory("inventory.json", text.GetString())}}));
}

struct Case {
  explicit Case(const Json& test)
      : json(test),
        expect(test["expect"]),
        name(Text(test["name"])),
        rules(Rules::FromStrings(name, Texts(test["statements"]))),
        source(InventoryOf(test["source"])) {
    rules.reverse = test["options"].HasMember("reverse") && test["options"]["reverse"].GetBool();
    if (!test["destination"].IsNull()) destination = InventoryOf(test["destination"]);
  }

  const Inventory* model() const { return destination ? &*destination : nullptr; }
  bool is_accepted() const { return expect["ok"].GetBool(); }
  bool is_mistake() const { return json["kind"] == "mistake" || json["kind"] == "history"; }
  bool Finds(const char* what) const {
    return json.HasMember("findings") && json["findings"].HasMember(what);
  }
  bool has_wrong_results() const {
    return Finds("shape_mismatch") || Finds("dtype_mismatch") || Finds("unfilled");
  }
  bool is_healthy() const {
    return !is_mistake() && is_accepted() && !has_wrong_results() &&
           !Finds("differs_from_checkpoint");
  }

  const Json& json;
  const Json& expect;
  std::string name;
  Rules rules;
  Inventory source;
  std::optional<Inventory> destination;
};

void ForEachCase(const std::function<void(const Case&)>& check) {
  for (const Json& json : testing::ReadCases("cases.jsonl")) {
    const Case test(json);
    SCOPED_TRACE(test.name);
    check(test);
  }
}

std::vector<std::string> Errors(const std::vector<Diagnostic>& diagnostics) {
  std::vector<std::string> errors;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.severity == Severity::kError) {
      errors.push_back(fmt::format("{}: {}", diagnostic.rule, diagnostic.message));
    }
  }
  return errors;
}

std::vector<std::string> Statements(const Expansion& expansion) {
  std::vector<std::string> texts;
  texts.reserve(expansion.statements.size());
  for (const int index : expansion.statements) texts.push_back(expansion.expressions[index].text);
  return texts;
}

std::string Describe(const Piece& piece) {
  return fmt::format("{} {}+{} -> {}+{} {}", piece.source, piece.from.offset, piece.from.shape,
                     piece.to.offset, piece.to.shape, piece.operations);
}

TEST(AoaConformance, ExpandsAsPaddleDoes) {
  SKIP_WITHOUT_SHARED_DATA();
  ForEachCase([](const Case& test) {
    if (!test.is_accepted()) return;
    const Expansion expansion = Expand(test.rules, test.source, test.model());
    EXPECT_THAT(Errors(expansion.errors), IsEmpty());
    EXPECT_EQ(Statements(expansion), Texts(test.expect["expanded"]));
  });
}

TEST(AoaConformance, MakesWhatPaddleMakes) {
  SKIP_WITHOUT_SHARED_DATA();
  ForEachCase([](const Case& test) {
    if (!test.is_accepted() || test.has_wrong_results()) return;
    std::set<std::string> expected;
    for (const Json& output : test.expect["outputs"].GetArray()) {
      expected.insert(output.HasMember("added")
                          ? Text(output["name"])
                          : fmt::format("{} {} {}", Text(output["name"]), Integers(output["shape"]),
                                        Text(output["dtype"])));
    }
    std::set<std::string> actual;
    for (const Result& result : Analysis(test.rules, test.source, test.model()).Results()) {
      actual.insert(result.is_new
                        ? result.name
                        : fmt::format("{} {} {}", result.name, *result.shape, result.dtype));
    }
    EXPECT_EQ(actual, expected);
  });
}

TEST(AoaConformance, MapsSlicesAsPaddleDoes) {
  SKIP_WITHOUT_SHARED_DATA();
  ForEachCase([](const Case& test) {
    if (!test.is_accepted() || test.has_wrong_results() || !test.expect.HasMember("mappings"))
      return;
    const Analysis analysis(test.rules, test.source, test.model());
    for (const Json& mapping : test.expect["mappings"].GetArray()) {
      std::vector<std::string> expected;
      for (const Json& piece : mapping["pieces"].GetArray()) {
        expected.push_back(Describe({Text(piece["src"]),
                                     {Integers(piece["src_offset"]), Integers(piece["src_shape"])},
                                     {Integers(piece["dst_offset"]), Integers(piece["dst_shape"])},
                                     Texts(piece["ops"])}));
      }
      const Box region{Integers(mapping["offset"]), Integers(mapping["shape"])};
      const absl::StatusOr<std::vector<Piece>> pieces =
          analysis.Trace(Text(mapping["name"]), &region);
      ASSERT_THAT(pieces, testing::IsOk());
      std::vector<std::string> actual;
      for (const Piece& piece : *pieces) actual.push_back(Describe(piece));
      ASSERT_EQ(actual, expected) << Text(mapping["name"]);
    }
  });
}

TEST(AoaConformance, BlamesOnlyTheRulesAtFault) {
  SKIP_WITHOUT_SHARED_DATA();
  ForEachCase([](const Case& test) {
    if (!test.is_mistake() && test.is_accepted()) return;
    const Analysis analysis(test.rules, test.source, test.model());
    EXPECT_THAT(analysis.diagnostics(), ::testing::Not(IsEmpty()));
    if (!test.is_accepted()) {
      EXPECT_THAT(Errors(analysis.diagnostics()), ::testing::Not(IsEmpty()));
    }
    if (!test.json.HasMember("bad_statements") || test.json["bad_statements"].Empty()) return;
    const std::vector<int64_t> bad = Integers(test.json["bad_statements"]);
    int hits = 0;
    for (const Diagnostic& diagnostic : analysis.diagnostics()) {
      const bool is_hit = std::ranges::count(bad, diagnostic.rule) > 0;
      hits += is_hit ? 1 : 0;
      // Some cases also lack rules, and then no rule is at fault.
      const bool may_be_missing_rule =
          diagnostic.rule < 0 &&
          (test.json["kind"] != "mistake" || test.name == "mistake/ffn_target_loops");
      EXPECT_TRUE(is_hit || may_be_missing_rule || diagnostic.severity == Severity::kWarning)
          << diagnostic.rule << ": " << diagnostic.message;
    }
    EXPECT_GE(hits, test.name.ends_with("_at_once") ? bad.size() : 1);
  });
}

TEST(AoaConformance, FindsNoErrorInHealthyRules) {
  SKIP_WITHOUT_SHARED_DATA();
  ForEachCase([](const Case& test) {
    if (!test.is_healthy()) return;
    EXPECT_THAT(Errors(Analysis(test.rules, test.source, test.model()).diagnostics()), IsEmpty());
  });
}

TEST(AoaConformance, KnowsWhetherPaddleWouldStop) {
  SKIP_WITHOUT_SHARED_DATA();
  ForEachCase([](const Case& test) {
    // Paddle drops the second line unawares, and stops only for want of its result.
    if (test.name == "mistake/two_lines_of_fused") return;
    const Analysis analysis(test.rules, test.source, test.model());
    const bool stops = std::ranges::any_of(
        analysis.diagnostics(),
        [](const Diagnostic& diagnostic) { return !diagnostic.paddle_error.empty(); });
    EXPECT_EQ(stops, !test.is_accepted()) << fmt::format("{}", Errors(analysis.diagnostics()));
  });
}

TEST(AoaConformance, ChainsAreAsPaddlesUnlessItBlamesTheWrongRule) {
  SKIP_WITHOUT_SHARED_DATA();
  // Paddle's chain is wrong in the first four. In the last, the mistake is caught a step sooner.
  const std::set<std::string> different = {
      "mistake/glued_lines_lose_origin", "mistake/duplicate_text_wrong_origin",
      "mistake/innocent_statement_blamed", "mistake/innocent_spelling_blamed",
      "mistake/offset_from_zero"};
  ForEachCase([&](const Case& test) {
    if (test.is_accepted() || test.expect["error"]["chain"].IsNull() ||
        different.contains(test.name))
      return;
    const Analysis analysis(test.rules, test.source, test.model());
    std::vector<std::vector<std::string>> chains;
    for (const Diagnostic& diagnostic : analysis.diagnostics()) {
      chains.emplace_back();
      for (const Link& link : diagnostic.chain) chains.back().push_back(link.text);
    }
    EXPECT_THAT(chains, ::testing::Contains(Texts(test.expect["error"]["chain"])));
  });
}

TEST(AoaConformance, SaveRulesUndoLoadRulesUnlessTheCheckpointDiffers) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::vector<rapidjson::Document> cases = testing::ReadCases("cases.jsonl");
  std::map<std::string, const Json*> by_name;
  for (const Json& json : cases) by_name[Text(json["name"])] = &json;
  by_name["model/qwen2/save_skips_transposes"] = by_name.at("history/qwen2/save_skips_transposes");
  int pairs = 0;
  for (const auto& [name, json] : by_name) {
    const size_t cut = name.find("/save");
    if (!name.starts_with("model/") || cut == std::string::npos) continue;
    const auto same_variant = by_name.find(name.substr(0, cut) + "/load" + name.substr(cut + 5));
    const Case load(*(same_variant != by_name.end() ? same_variant->second
                                                    : by_name.at(name.substr(0, cut) + "/load")));
    const Case save(*json);
    const Analysis analysis(load.rules, load.source, load.model());
    const std::vector<Diagnostic> diagnostics = analysis.CheckSaveRules(save.rules);
    // With two shards, phi3's save rules leave the gate and up halves interleaved.
    if (save.is_healthy() && name != "model/phi3/save_tp2") {
      EXPECT_THAT(Errors(diagnostics), IsEmpty()) << name;
    } else {
      EXPECT_THAT(diagnostics, ::testing::Not(IsEmpty())) << name;
    }
    ++pairs;
  }
  EXPECT_GT(pairs, 10);
}

TEST(AoaConformance, RealSizeRulesMatchTheirDigests) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::filesystem::path folder = testing::SharedFolder() / "aoa/large";
  rapidjson::Document digests;
  digests.Parse(testing::ReadBytes(folder / "expected.json").c_str());
  const Inventory source = Unwrap(ReadInventory({{Unwrap(File::Open(folder / "source.tsv.gz"))}}));
  const Inventory model =
      Unwrap(ReadInventory({{Unwrap(File::Open(folder / "destination.tsv.gz"))}}));
  for (const auto& [key, file] : {std::pair("rules.aoa", "rules.aoa"),
                                  std::pair("rules_with_casts.aoa", "rules_with_casts.aoa.gz")}) {
    const Json& expected = digests[key];
    const Rules rules = Unwrap(ReadRules(Unwrap(File::Open(folder / file))));
    std::string text;
    for (std::string statement : Statements(Expand(rules, source, &model))) {
      std::erase_if(statement, [](char c) { return c == ' ' || c == '\n'; });
      text += statement + '\n';
    }
    char digest[SHA256_DIGEST_STRING_LENGTH];
    EXPECT_EQ(SHA256Data(reinterpret_cast<const uint8_t*>(text.data()), text.size(), digest),
              Text(expected["expanded_sha256"]));

    const Analysis analysis(rules, source, &model);
    EXPECT_THAT(Errors(analysis.diagnostics()), IsEmpty());
    size_t pieces = 0;
    for (uint32_t i = 0; i < model.size(); ++i)
      pieces += Unwrap(analysis.Trace(model[i].name)).size();
    EXPECT_EQ(pieces, expected["pieces"].GetUint());
  }
}

}  // namespace
}  // namespace opblame::parser::aoa

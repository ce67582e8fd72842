#include "service/cli/command_line.h"

#include <algorithm>
#include <filesystem>
#include <limits>
#include <map>
#include <span>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "service/cli/suggest.h"
#include "service/store/location.h"

namespace opblame::cli {
namespace {

constexpr std::string_view kVersion = "1.1.0";

class Cli11Arguments final : public Arguments {
 public:
  explicit Cli11Arguments(CLI::App& app) : app_(app) {}

  std::vector<std::string>* rest() const { return rest_; }

  void Add(const Spec& spec, bool& flag) override { app_.add_flag(spec.name, flag, spec.help); }
  void Add(const Spec& spec, std::string& text) override { AddOption(spec, text); }
  void Add(const Spec& spec, std::vector<std::string>& texts) override {
    CLI::Option* option = AddOption(spec, texts);
    if (option->nonpositional()) option->allow_extra_args(false);
    if (!spec.choices.empty()) option->delimiter(',');
    if (spec.takes_the_rest) rest_ = &texts;
  }
  void Add(const Spec& spec, std::optional<int>& number) override {
    AddOption(spec, number)->check(WholeNumber());
  }
  void Add(const Spec& spec, std::vector<int>& numbers) override {
    AddOption(spec, numbers)->check(WholeNumber())->delimiter(',')->allow_extra_args(false);
  }

 private:
  template <typename Value>
  CLI::Option* AddOption(const Spec& spec, Value& value) {
    CLI::Option* option = app_.add_option(spec.name, value, spec.help)->required(spec.is_required);
    if (spec.refuses_empty) {
      option->check([](const std::string& text) -> std::string {
        return text.empty() ? "the value is empty, as from a variable that is not set" : "";
      });
    }
    if (spec.choices.empty()) return option->type_name(spec.value_name);
    return option->type_name(fmt::to_string(fmt::join(spec.choices, "|")))
        ->check(OneOf(spec.choices));
  }

  static CLI::Validator OneOf(const std::vector<std::string>& choices) {
    const auto complain = [choices](const std::string& text) -> std::string {
      if (std::ranges::count(choices, text) > 0) return "";
      return fmt::format("`{}` is not one of {}{}", text, fmt::join(choices, ", "),
                         Suggestion(text, choices));
    };
    return {complain, ""};
  }

  static CLI::Validator WholeNumber() {
    const auto complain = [](const std::string& text) -> std::string {
      if (int number = 0; CLI::detail::lexical_cast(text, number) && number >= 0) return "";
      return fmt::format("`{}` is not a whole number from 0 to {}", text,
                         std::numeric_limits<int>::max());
    };
    return {complain, ""};
  }

  CLI::App& app_;
  std::vector<std::string>* rest_ = nullptr;
};

void AddSessionOptions(CLI::App& app, bool is_client, SessionOptions& options) {
  app.option_defaults()->group("Common options");
  Cli11Arguments arguments(app);
  arguments.Add({"--db",
                 "The store: a file or postgresql://... (default: $OPBLAME_DB, or "
                 "~/.local/share/opblame/runs.db)",
                 "FILE"},
                options.db);
  arguments.Add(
      {.name = "--color", .help = "When to use colour", .choices = {"auto", "always", "never"}},
      options.color);
  if (!is_client) return;
  arguments.Add({"--json", "Print the whole response as JSON"}, options.json);
  arguments.Add({"--width", "Columns to fit (default: the terminal's)", "N"}, options.width);
  arguments.Add({"--strict", "Exit with 1 if the input has any problem"}, options.strict);
  app.option_defaults()->group("Asking a server");
  arguments.Add({"--server", "Ask this server (default: $OPBLAME_SERVER)", "HOST:PORT"},
                options.server);
  options.endpoint.Declare(arguments);
}

// The group that a command such as "aoa check" belongs to.
CLI::App& ParentOf(CLI::App& root, std::string& name) {
  const size_t space = name.find(' ');
  if (space == std::string::npos) return root;
  const std::string group = name.substr(0, space);
  name.erase(0, space + 1);
  const auto known = root.get_subcommands([&](CLI::App* app) { return app->get_name() == group; });
  CLI::App* parent =
      known.empty() ? root.add_subcommand(group)->require_subcommand(1) : known.front();
  parent->description(known.empty() ? "Commands: " + name
                                    : parent->get_description() + ", " + name);
  return *parent;
}

// What may be written after `app`: its commands, theirs, and its long options.
std::vector<std::string> WordsAfter(const CLI::App& app) {
  std::vector<std::string> words;
  const auto all = [](const auto* /*any*/) { return true; };
  for (const CLI::App* command : app.get_subcommands(all)) words.push_back(command->get_name());
  for (const CLI::App* group : app.get_subcommands(all)) {
    for (const CLI::App* command : group->get_subcommands(all))
      words.push_back(group->get_name() + " " + command->get_name());
  }
  for (const CLI::Option* option : app.get_options(all)) {
    for (const std::string& name : option->get_lnames()) words.push_back("--" + name);
  }
  return words;
}

// An unknown word is named before all else, since it is often why something seems to be missing.
std::string Explain(const CLI::ParseError& error, const CLI::App& root) {
  std::string path = root.get_name();
  const CLI::App* app = &root;
  while (app->remaining_size() == 0 && !app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    path += " " + app->get_name();
  }
  std::vector<std::string> unknown = app->remaining();
  std::erase(unknown, "--");
  std::string cause = error.what();
  if (!unknown.empty()) {
    const bool is_option = unknown[0].starts_with('-');
    const std::string word = unknown[0].substr(0, is_option ? unknown[0].find('=') : SIZE_MAX);
    cause = fmt::format("there is no {} `{}`{}", is_option ? "option" : "command", word,
                        Suggestion(word, WordsAfter(*app)));
    if (!is_option && app->get_subcommands({}).empty())
      cause = fmt::format("`{}` is one argument too many", word);
    if (is_option && app->get_name() == "profile" && app->count("COMMAND") > 0)
      cause += "; put -- before the program's command";
    if (store::KindOf(word) != store::Location::kFile)
      cause = "a database's address goes after --db, as one argument";
  }
  return fmt::format("{}{} `{} --help`", cause, cause.ends_with('?') ? " See" : "; see", path);
}

// Takes out the words after "--" if they are for the command called `name`, and leaves a stand-in.
// CLI11 would read some of them as commands of ours, and split those in brackets.
std::vector<std::string> TakeRest(const std::string& name, std::vector<std::string>& reversed) {
  const auto dashes = std::find(reversed.rbegin(), reversed.rend(), "--");
  if (dashes == reversed.rend() || std::find(reversed.rbegin(), dashes, name) == dashes) return {};
  std::vector<std::string> rest(dashes + 1, reversed.rend());
  reversed.erase(reversed.begin(), dashes.base());
  if (!rest.empty()) reversed.insert(reversed.begin(), "COMMAND");
  return rest;
}

// `opblame INPUT` is `opblame summary INPUT`. A word that is no file stays a misspelt command.
void ImplySummary(const CLI::App& root, std::vector<std::string>& reversed) {
  const std::vector<std::string> known = WordsAfter(root);
  for (auto word = reversed.rbegin(); word != reversed.rend(); ++word) {
    if (word->starts_with("--")) {
      const CLI::Option* option = root.get_option_no_throw(*word);
      if (option != nullptr && option->get_expected_min() > 0 && ++word == reversed.rend()) return;
      continue;
    }
    std::error_code error;
    const bool is_input = word->starts_with("run:") ||
                          word->find_first_of("/.") != std::string::npos ||
                          std::filesystem::exists(*word, error);
    if (is_input && std::ranges::count(known, *word) == 0 &&
        store::KindOf(*word) == store::Location::kFile)
      reversed.emplace_back("summary");
    return;
  }
}

// Every user of the machine can read a process's arguments.
void HideAddresses(std::span<char*> arguments) {
  constexpr std::string_view kJoined = "--db=";
  bool is_value = false;
  for (char* argument : arguments) {
    const std::string_view text = argument;
    const size_t start = text.starts_with(kJoined) ? kJoined.size() : 0;
    if ((is_value || start > 0) && store::KindOf(text.substr(start)) != store::Location::kFile)
      std::fill(argument + start, argument + text.size(), '*');
    is_value = text == "--db";
  }
}

}  // namespace

absl::StatusOr<Command*> ParseCommandLine(int argc, char** argv, const Commands& commands,
                                          SessionOptions& options) {
  std::vector<std::string> reversed(argv + std::min(argc, 1), argv + argc);
  std::ranges::reverse(reversed);  // As CLI11 takes them.
  HideAddresses(std::span(argv, argc));
  CLI::App root("git blame and git diff for ML compilers.", "opblame");
  root.set_version_flag("--version", fmt::format("opblame {}", kVersion));
  root.require_subcommand(0, 1);
  root.get_formatter()->column_width(32);
  std::map<const CLI::App*, Command*> by_app;
  std::map<std::vector<std::string>*, std::vector<std::string>> rests;
  for (const std::unique_ptr<Command>& command : commands) {
    const Command::Description description = command->Describe();
    std::string name = description.name;
    CLI::App& parent = ParentOf(root, name);
    CLI::App& app = *parent.add_subcommand(name, description.summary);
    app.footer(fmt::format("Example: opblame {} {}", description.name, description.example));
    // The program, and each group, shows the example of its first command.
    if (by_app.empty() || (&parent != &root && parent.get_subcommands({}).size() == 1))
      parent.footer(app.get_footer());
    Cli11Arguments arguments(app);
    command->Declare(arguments);
    if (arguments.rest() != nullptr) rests[arguments.rest()] = TakeRest(name, reversed);
    AddSessionOptions(app, description.is_client, options);
    by_app[&app] = command.get();
  }
  AddSessionOptions(root, true, options);  // They may also come before the command.
  if (std::ranges::count(WordsAfter(root), "summary") > 0) ImplySummary(root, reversed);
  try {
    root.parse(reversed);
  } catch (const CLI::Success& request) {
    root.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(Explain(error, root));
  }
  for (const auto& [list, words] : rests) {
    if (words.empty()) continue;
    list->pop_back();
    list->insert(list->end(), words.begin(), words.end());
  }
  for (const auto& [app, command] : by_app) {
    if (app->parsed()) return command;
  }
  fmt::print("{}", root.help());
  return absl::InvalidArgumentError("name a command");
}

}  // namespace opblame::cli

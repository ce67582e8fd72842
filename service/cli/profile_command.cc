// profile.
#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <map>

#include <absl/strings/str_cat.h>
#include <fmt/core.h>

#include "parser/io/text.h"
#include "python/files.h"
#include "service/cli/child.h"
#include "service/cli/command.h"
#include "service/cli/command_line.h"
#include "service/cli/session.h"
#include "service/cli/settings.h"
#include "service/report/views/common.h"

namespace opblame::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kDefaultStepCount = 5;
constexpr int kDefaultWarmupCount = 2;

// Within the run's folder, so that every machine that can write the run can read the recorder.
// python/opblame/_recorder/folder.py has the same names.
constexpr std::string_view kRecorderFolder = ".recorder";
constexpr std::string_view kRunsFolder = "opblame-runs";

absl::Status CannotMake(const fs::path& path, const std::error_code& error) {
  return absl::InvalidArgumentError(fmt::format(
      "cannot make {}: {}; name another folder with --out", path.string(), error.message()));
}

absl::StatusOr<fs::path> MakeNumberedFolder() {
  std::error_code error;
  fs::create_directory(kRunsFolder, error);
  int64_t number = 0;
  if (!error) {
    for (const fs::directory_entry& entry : fs::directory_iterator(kRunsFolder, error)) {
      number = std::max<int64_t>(
          number, parser::ParseNumber<int32_t>(entry.path().filename().native()).value_or(0));
    }
  }
  while (!error) {
    fs::path folder = fs::path(kRunsFolder) / std::to_string(++number);
    if (fs::create_directory(folder, error)) return folder;
  }
  return CannotMake(kRunsFolder, error);
}

// Making the recorder's folder is what claims the run's, so two commands cannot both have it.
absl::Status UnpackRecorder(const fs::path& run) {
  std::error_code error;
  fs::create_directories(run, error);
  const bool is_ours =
      !error && fs::is_empty(run, error) && fs::create_directory(run / kRecorderFolder, error);
  if (error) return CannotMake(run, error);
  if (!is_ours) {
    return absl::AlreadyExistsError(fmt::format(
        "{} is not empty, and a recording never replaces another; name a new folder with --out",
        run.string()));
  }
  for (const auto& [name, text] : python::Files()) {
    const fs::path path = run / kRecorderFolder / name;
    fs::create_directories(path.parent_path(), error);
    if (!(std::ofstream(path) << text << std::flush)) {
      fs::remove_all(run / kRecorderFolder, error);
      return absl::DataLossError(fmt::format("cannot write {}; is the disk full?", path.string()));
    }
  }
  return absl::OkStatus();
}

// Through the command line, so that the answer is that of the command which the user types next.
absl::StatusOr<Exit> ShowRecording(const fs::path& run, Session& session) {
  Commands commands;
  AddSummaryCommand(commands);
  const std::string input = run.is_absolute() ? run : "." / run;
  std::array<std::string, 3> words = {"opblame", "summary", input};
  std::array<char*, words.size()> pointers{};
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  SessionOptions unused;
  ASSIGN_OR_RETURN(Command * command,
                   ParseCommandLine(pointers.size(), pointers.data(), commands, unused));
  return command->Execute(session);
}

class Profile final : public Command {
 public:
  Description Describe() const override {
    return {"profile", "Record a few steps of an unchanged Python program, and sum them up",
            "--steps 3 -- python train.py --epochs 1"};
  }

  void Declare(Arguments& arguments) override {
    arguments.Add({.name = "COMMAND",
                   .help = "After --, what runs the program: python, torchrun or any launcher",
                   .is_required = true,
                   .takes_the_rest = true},
                  command_);
    arguments.Add({.name = "--out",
                   .help = "A new or empty folder (default: the next number in opblame-runs)",
                   .value_name = "DIR",
                   .refuses_empty = true},
                  out_);
    arguments.Add({"--steps", "How many steps to record (default: 5)", "N"}, step_count_);
    arguments.Add(
        {"--warmup", "How many to let pass first, after any compilation (default: 2)", "N"},
        warmup_count_);
    arguments.Add({"--stop", "End the program once they are recorded (default: it runs on)"},
                  stops_);
  }

  absl::StatusOr<Exit> Execute(Session& session) override {
    if (step_count_ == 0) return absl::InvalidArgumentError("--steps must be at least 1");
    std::error_code error;
    fs::path run = out_;
    if (fs::absolute(run / ".", error).native().find(':') != std::string::npos) {
      return absl::InvalidArgumentError(
          "PYTHONPATH cannot hold a path with a colon; name another folder with --out");
    }
    const bool was_there = fs::exists(run, error);
    if (run.empty()) {
      ASSIGN_OR_RETURN(run, MakeNumberedFolder());
    }
    RETURN_IF_ERROR(UnpackRecorder(run));
    const absl::StatusOr<Ending> ending = RunChild(command_, VariablesFor(run));
    fs::remove_all(run / kRecorderFolder, error);
    const bool is_recorded = !fs::is_empty(run, error) && !error;
    // Each is removed only if it is empty.
    if (!is_recorded && !was_there) fs::remove(run, error);
    if (!is_recorded && out_.empty()) fs::remove(kRunsFolder, error);
    RETURN_IF_ERROR(ending.status());

    absl::StatusOr<Exit> exit = is_recorded ? Show(run, session) : NothingRecorded(*ending);
    if (ending->status == 0) return exit;
    if (!exit.ok()) session.ReportError(exit.status());
    if (ending->signal != 0) DieOf(ending->signal);
    return static_cast<Exit>(ending->status);
  }

 private:
  std::map<std::string, std::string> VariablesFor(const fs::path& run) const {
    std::error_code error;
    const fs::path folder = fs::canonical(run, error);
    const std::string others = Variable("PYTHONPATH");
    std::map<std::string, std::string> variables = {
        {"PYTHONPATH",
         absl::StrCat((folder / kRecorderFolder).string(), others.empty() ? "" : ":", others)},
        {"OPBLAME_PROFILE_OUT", folder},
        {"OPBLAME_PROFILE_STEPS", std::to_string(step_count_.value_or(kDefaultStepCount))},
        {"OPBLAME_PROFILE_WARMUP", std::to_string(warmup_count_.value_or(kDefaultWarmupCount))},
        {"OPBLAME_PROFILE_STOP", stops_ ? "1" : "0"}};
    // A package's launcher has named itself, since this process may be that of its loader.
    if (Variable("OPBLAME_BINARY").empty())
      variables["OPBLAME_BINARY"] = fs::read_symlink("/proc/self/exe", error);
    // Or PyTorch's profiler announces each start and stop.
    if (Variable("KINETO_LOG_LEVEL").empty()) variables["KINETO_LOG_LEVEL"] = "6";
    return variables;
  }

  static absl::StatusOr<Exit> Show(const fs::path& run, Session& session) {
    absl::StatusOr<Exit> exit = ShowRecording(run, session);
    const std::string text = fmt::format(
        "The run is in {0}. Other commands take it, as in `opblame blame {0} --by line`.",
        run.string());
    session.err().Write("\n" + text + "\n").IgnoreError();
    return exit;
  }

  static absl::StatusOr<Exit> NothingRecorded(const Ending& ending) {
    if (ending.status != 0)
      return absl::AbortedError("nothing was recorded before the program ended");
    return absl::NotFoundError(
        "nothing was recorded. Unless a reason is given above, no step was seen: an optimizer's, "
        "or a call of a module with parameters, a compiled or jitted function or an "
        "InferenceSession, in Python 3.10 "
        "or later without -E, -I or -S. Put other code in `with opblame.profile():`");
  }

  std::vector<std::string> command_;
  std::string out_;
  std::optional<int> step_count_;
  std::optional<int> warmup_count_;
  bool stops_ = false;
};

}  // namespace

void AddProfileCommand(Commands& commands) { commands.push_back(std::make_unique<Profile>()); }

}  // namespace opblame::cli

#include <algorithm>
#include <charconv>
#include <optional>
#include <set>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "parser/io/text.h"
#include "parser/io/window.h"
#include "parser/lock/lock.h"

namespace opblame::parser::lock {
namespace {

constexpr std::string_view kFamily = kVersion.substr(0, kVersion.find('/') + 1);
constexpr size_t kMaxRankCount = 1 << 20;

// Removes the text up to the first of `separators`, and that, and returns the text.
std::string_view TakeUpTo(std::string_view& text, std::string_view separators) {
  const std::string_view taken = text.substr(0, text.find_first_of(separators));
  text = Trim(text.substr(std::min(taken.size() + 1, text.size())));
  return taken;
}

std::optional<std::string> Unquoted(std::string_view text) {
  if (!text.starts_with('"')) return std::string(text);
  if (text.size() < 2 || !text.ends_with('"')) return std::nullopt;
  std::string bytes;
  for (text = text.substr(1, text.size() - 2); !text.empty(); text.remove_prefix(1)) {
    uint8_t byte = text[0];
    if (text.starts_with("\\x") && text.size() >= 4) {
      if (std::from_chars(&text[2], &text[3] + 1, byte, 16).ptr != &text[3] + 1)
        return std::nullopt;
      text.remove_prefix(3);
    } else if (text.starts_with("\\\\") || text.starts_with("\\\"")) {
      text.remove_prefix(1);
      byte = text[0];
    } else if (byte == '\\' || byte == '"') {
      return std::nullopt;
    }
    bytes += static_cast<char>(byte);
  }
  return IsValidUtf8(bytes) ? std::optional(bytes) : std::nullopt;
}

bool IsConflictMarker(std::string_view line) {
  return line.starts_with("<<<<<<<") || line.starts_with("=======") ||
         line.starts_with(">>>>>>>") || line.starts_with("|||||||");
}

class Reader {
 public:
  explicit Reader(std::string_view file) : file_(file) {}

  absl::StatusOr<Lock> Run(std::string_view text) && {
    while (!text.empty()) {
      ++line_;
      if (absl::Status status = ReadLine(TakeLine(text)); !status.ok()) return status;
    }
    if (!has_version_) {
      return absl::InvalidArgumentError(
          fmt::format("{} is empty; write it with `opblame lock INPUT > FILE`", file_));
    }
    if (absl::Status status = CloseKernel(); !status.ok()) return status;
    if (lock_.empty()) lock_.emplace_back();
    for (Section& section : lock_) {
      if (section.models.size() == 1) section.models[0].name.clear();
    }
    return std::move(lock_);
  }

 private:
  absl::Status Fault(std::string_view cause) const {
    return absl::InvalidArgumentError(fmt::format("{}:{}: {}", file_, line_, cause));
  }

  absl::Status ReadLine(std::string_view line) {
    std::string_view text = Trim(line);
    if (text.empty() || text.starts_with('#')) return absl::OkStatus();
    if (IsConflictMarker(line))
      return Fault("this is a merge conflict; write the file again with `opblame lock`");
    if (!IsValidUtf8(text)) return Fault("this is not UTF-8; save the file as UTF-8");
    if (!has_version_) return ReadVersion(text);
    if (line[0] == ' ' || line[0] == '\t') return ReadOperator(text);
    if (absl::Status status = CloseKernel(); !status.ok()) return status;
    const std::string_view word = TakeUpTo(text, " \t");
    if (word == "kernel" && text.empty()) {
      CurrentModel().kernels.push_back({.line = line_});
      is_kernel_open_ = true;
      return absl::OkStatus();
    }
    if (word == "ranks") return ReadRanks(text);
    if (word != "model" && word != "inserted") {
      return Fault(
          "expected `kernel`, `inserted NAME`, `model NAME`, `ranks N,...` or an indented "
          "operator");
    }
    std::optional<std::string> name = Unquoted(text);
    if (!name) return BadQuotes();
    if (word == "model") {
      StartModel(*std::move(name));
    } else {
      CurrentModel().kernels.push_back({.inserted_as = *std::move(name), .line = line_});
    }
    return absl::OkStatus();
  }

  absl::Status BadQuotes() const {
    return Fault(R"(quoted text must end in ", and may escape only \\, \" and \xNN of UTF-8)");
  }

  absl::Status ReadVersion(std::string_view text) {
    has_version_ = true;
    if (text == kVersion) return absl::OkStatus();
    if (!text.starts_with(kFamily))
      return Fault(fmt::format("this is no lock file of opblame, which starts `{}`", kVersion));
    return Fault(fmt::format(
        "this is `{}`, but this opblame reads `{}`; upgrade opblame, or write the file again with "
        "`opblame lock`",
        ToValidUtf8(text.substr(0, 40)), kVersion));
  }

  absl::Status ReadRanks(std::string_view text) {
    if (!lock_.empty() && lock_[0].ranks.empty())
      return Fault("`ranks` must come before the first kernel");
    std::vector<int32_t> ranks;
    do {
      const std::string_view range = Trim(TakeUpTo(text, ","));
      const size_t dash = range.find('-', 1);
      const auto first = ParseNumber<int32_t>(range.substr(0, dash));
      const auto last =
          dash == std::string_view::npos ? first : ParseNumber<int32_t>(range.substr(dash + 1));
      if (!first || !last || *last < *first) return Fault("expected ranks such as `0-3,7`");
      for (int64_t rank = *first; rank <= *last; ++rank) {
        ranks.push_back(static_cast<int32_t>(rank));
        if (!ranks_.insert(ranks.back()).second)
          return Fault(fmt::format("rank {} is listed twice", rank));
        if (ranks_.size() > kMaxRankCount) return Fault("there are over a million ranks");
      }
    } while (!text.empty());
    std::ranges::sort(ranks);
    lock_.push_back({std::move(ranks)});
    return absl::OkStatus();
  }

  absl::Status ReadOperator(std::string_view text) {
    if (!is_kernel_open_) return Fault("an indented operator must follow `kernel`");
    std::optional<uint32_t> back;
    if (text.starts_with('^')) {
      const std::string_view count = TakeUpTo(text, " \t").substr(1);
      back = count.empty() ? 1 : ParseNumber<uint32_t>(count).value_or(0);
    }
    std::optional<std::string> key = Unquoted(text);
    if (!key) return BadQuotes();
    Model& model = CurrentModel();
    std::vector<uint32_t>& earlier = by_key_[*key];
    if (!back) {
      earlier.push_back(model.keys.size());
      model.keys.push_back(*std::move(key));
    } else if (*back == 0 || *back > earlier.size()) {
      return Fault("`^` marks an operator that no earlier kernel of the model holds");
    }
    model.kernels.back().operators.push_back(earlier[earlier.size() - back.value_or(1)]);
    return absl::OkStatus();
  }

  absl::Status CloseKernel() {
    if (!std::exchange(is_kernel_open_, false)) return absl::OkStatus();
    Kernel& kernel = CurrentModel().kernels.back();
    if (kernel.operators.empty()) {
      line_ = kernel.line;
      return Fault("this kernel has no operators; each follows on a line of its own, indented");
    }
    std::ranges::sort(kernel.operators);
    kernel.operators.erase(std::ranges::unique(kernel.operators).begin(), kernel.operators.end());
    return absl::OkStatus();
  }

  void StartModel(std::string name) {
    if (lock_.empty()) lock_.emplace_back();
    lock_.back().models.push_back({std::move(name)});
    by_key_.clear();
  }

  Model& CurrentModel() {
    if (lock_.empty() || lock_.back().models.empty()) StartModel("");
    return lock_.back().models.back();
  }

  const std::string_view file_;
  uint32_t line_ = 0;
  bool has_version_ = false;
  bool is_kernel_open_ = false;
  Lock lock_;
  std::set<int32_t> ranks_;
  absl::flat_hash_map<std::string, std::vector<uint32_t>> by_key_;  // In the current model.
};

}  // namespace

bool IsLock(const File& file) {
  if (file.name().ends_with(".lock")) return true;
  const std::string head = HeadOf(file);
  for (std::string_view text = head; !text.empty();) {
    const std::string_view line = Trim(TakeLine(text));
    if (!line.empty() && !line.starts_with('#') && !IsConflictMarker(line))
      return line.starts_with(kFamily);
  }
  return false;
}

absl::StatusOr<Lock> Read(const File& file) {
  absl::StatusOr<std::string> text = ReadText(file);
  if (!text.ok()) return text.status();
  NormalizeNewlines(*text);
  return Reader(file.name()).Run(*text);
}

}  // namespace opblame::parser::lock

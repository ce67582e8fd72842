#include "parser/xla/programs.h"

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <iterator>
#include <set>
#include <tuple>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

namespace opblame::parser::xla {
namespace {

bool IsControlFlow(std::string_view opcode) {
  return opcode == "while" || opcode == "conditional" || opcode == "call";
}

// Whether the callees are code that runs in the instruction's place, unlike a reduction's sum.
bool HasBody(const Instruction& instruction) {
  return instruction.opcode == "fusion" || instruction.opcode == "fusion-start" ||
         instruction.opcode == "async-start" || IsControlFlow(instruction.opcode);
}

bool DoesWork(std::string_view opcode) {
  constexpr std::array<std::string_view, 8> kFree = {
      "add-dependency",    "after-all",   "bitcast",   "constant",
      "get-tuple-element", "opt-barrier", "parameter", "tuple"};
  return !IsControlFlow(opcode) && std::ranges::count(kFree, opcode) == 0;
}

using Links = std::vector<std::vector<uint32_t>>;  // From each computation to others.

std::vector<bool> Reach(std::vector<uint32_t> pending, const Links& links) {
  std::vector<bool> is_reached(links.size());
  while (!pending.empty()) {
    const uint32_t next = pending.back();
    pending.pop_back();
    if (is_reached[next]) continue;
    is_reached[next] = true;
    pending.insert(pending.end(), links[next].begin(), links[next].end());
  }
  return is_reached;
}

// A module, and the times of its instructions as they are found.
class TimedModule {
 public:
  explicit TimedModule(Module module) : module_(std::move(module)) {
    for (const Computation& computation : module_.computations) {
      for (const Instruction& instruction : computation.instructions) {
        by_name_.try_emplace(instruction.name, &instruction);
      }
    }
  }

  const Module& module() const { return module_; }

  // Null if there is no such instruction.
  DeviceTimes* TimesOf(std::string_view name) {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : &times_[found->second];
  }

  // With `loops_span_their_bodies`, a loop's event is dropped if its body has events.
  Program Finish(bool untimed, bool loops_span_their_bodies) && {
    Program program;
    const std::vector<bool> is_code = CodeComputations();
    const std::vector<bool> has_run = ComputationsThatRan();
    const auto body_ran = [&](const Instruction& loop) {
      return IsControlFlow(loop.opcode) &&
             std::ranges::any_of(loop.callees, [&](uint32_t callee) { return has_run[callee]; });
    };
    for (uint32_t c = 0; c < module_.computations.size(); ++c) {
      const std::vector<Instruction>& instructions = module_.computations[c].instructions;
      for (uint32_t i = 0; i < instructions.size(); ++i) {
        const Instruction& instruction = instructions[i];
        if (const auto ran = times_.find(&instruction); ran != times_.end()) {
          if (loops_span_their_bodies && body_ran(instruction)) continue;
          program.kernels.push_back({c, i, std::move(ran->second)});
        } else if (is_code[c] &&
                   (untimed ? DoesWork(instruction.opcode) : instruction.opcode == "fusion")) {
          program.kernels.push_back({c, i});
        }
      }
    }
    program.module = std::move(module_);
    return program;
  }

 private:
  // Those whose instructions run one by one: all but the insides of fusions and reductions.
  std::vector<bool> CodeComputations() const {
    if (module_.computations.empty()) return {};
    return Reach({module_.entry}, Callees());
  }

  // Those with an instruction that has times, also by way of loops and calls.
  std::vector<bool> ComputationsThatRan() const {
    const Links callees = Callees();
    Links callers(callees.size());
    std::vector<uint32_t> timed;
    const auto has_times = [&](const Instruction& one) { return times_.contains(&one); };
    for (uint32_t c = 0; c < callees.size(); ++c) {
      if (std::ranges::any_of(module_.computations[c].instructions, has_times)) timed.push_back(c);
      for (const uint32_t callee : callees[c]) callers[callee].push_back(c);
    }
    return Reach(std::move(timed), callers);
  }

  // By way of loops and calls.
  Links Callees() const {
    Links callees(module_.computations.size());
    for (uint32_t c = 0; c < callees.size(); ++c) {
      for (const Instruction& instruction : module_.computations[c].instructions) {
        if (IsControlFlow(instruction.opcode))
          std::ranges::copy(instruction.callees, std::back_inserter(callees[c]));
      }
    }
    return callees;
  }

  Module module_;  // Moving it leaves its instructions where they are.
  absl::flat_hash_map<std::string_view, const Instruction*> by_name_;
  absl::flat_hash_map<const Instruction*, DeviceTimes> times_;
};

class Joiner {
 public:
  explicit Joiner(Problems& problems) : problems_(problems) {}

  // Hosts run the same programs, and a folder may hold a module both in a profile and as text.
  void AddModule(Module module) {
    const auto known = ids_by_name_.find(module.name);
    if (known != ids_by_name_.end() &&
        (!module.program_id || known->second.contains(*module.program_id)))
      return;
    if (module.program_id) ids_by_name_[module.name].insert(*module.program_id);
    TimedModule* added = &modules_.emplace_back(std::move(module));
    const auto& [name, id] = std::tie(added->module().name, added->module().program_id);
    if (id) {
      by_id_.try_emplace(*id, added);
      by_id_and_name_.try_emplace({*id, name}, added);
    }
    for (const std::string& key : std::set<std::string>{name, ""}) {
      by_name_[key].push_back(added);
      if (!id) texts_by_name_[key].push_back(added);
    }
  }

  // Call it once every module has been added.
  void AddTimes(Profile profile, std::string_view file) {
    int32_t device_count = 0;
    for (OpEvents& events : profile.ops) {
      DeviceTimes* times = TimesInModule(events);
      if (times == nullptr) times = &UnjoinedTimes(events, file);
      std::vector<Event>& all = (*times)[first_device_ + events.device];
      all.insert(all.end(), events.events.begin(), events.events.end());
      events.events = std::vector<Event>();
      device_count = std::max(device_count, events.device + 1);
    }
    for (auto& [device, spans] : profile.spans) spans_[first_device_ + device] = std::move(spans);
    first_device_ += device_count;
    late_ps_ += std::min(profile.late_ps, INT64_MAX - late_ps_);
    on_gpu_ |= profile.backend == Backend::kGpu;
  }

  Programs Finish() && {
    Programs result = {.spans = std::move(spans_), .late_ps = late_ps_};
    for (TimedModule& module : modules_) {
      result.programs.push_back(std::move(module).Finish(first_device_ == 0, !on_gpu_));
    }
    for (auto& [key, times] : unjoined_) {
      const auto& [module_name, name, is_unlabelled] = key;
      result.unjoined.push_back({module_name, name, is_unlabelled, std::move(times)});
    }
    return result;
  }

 private:
  // By program id, which names alone cannot replace: they repeat. Text has no id.
  TimedModule* ModuleOf(const OpEvents& events) {
    if (events.program_id) {
      const auto exact = by_id_and_name_.find(std::pair(*events.program_id, events.module_name));
      if (exact != by_id_and_name_.end()) return exact->second;
      if (const auto found = by_id_.find(*events.program_id); found != by_id_.end())
        return found->second;
    }
    const std::vector<TimedModule*>& named =
        (events.program_id ? texts_by_name_ : by_name_)[events.module_name];
    return named.size() == 1 ? named.front() : nullptr;
  }

  DeviceTimes* TimesInModule(const OpEvents& events) {
    TimedModule* module = events.instruction.empty() ? nullptr : ModuleOf(events);
    return module != nullptr ? module->TimesOf(events.instruction) : nullptr;
  }

  DeviceTimes& UnjoinedTimes(const OpEvents& events, std::string_view file) {
    if (events.instruction.empty()) return unjoined_[{events.module_name, events.event_name, true}];
    problems_.Add("unknown_instruction", {file},
                  fmt::format("no module has the instruction '{}'; add the program's "
                              "compile().as_text() to the input",
                              events.instruction),
                  events.events.size());
    return unjoined_[{events.module_name, events.instruction, false}];
  }

  Problems& problems_;
  std::deque<TimedModule> modules_;
  absl::flat_hash_map<std::string, absl::flat_hash_set<uint64_t>> ids_by_name_;
  absl::flat_hash_map<uint64_t, TimedModule*> by_id_;
  absl::flat_hash_map<std::pair<uint64_t, std::string>, TimedModule*> by_id_and_name_;
  // The empty name has them all.
  absl::flat_hash_map<std::string, std::vector<TimedModule*>> by_name_, texts_by_name_;
  std::map<std::tuple<std::string, std::string, bool>, DeviceTimes> unjoined_;
  std::map<int32_t, Spans> spans_;
  int32_t first_device_ = 0;
  int64_t late_ps_ = 0;
  bool on_gpu_ = false;
};

// --xla_dump_to writes each module before it is optimised too.
void DropUnoptimized(std::vector<File>& texts) {
  const auto is_optimized = [](const File& file) {
    return file.name().find("after_optimizations", file.name().rfind('/') + 1) != std::string::npos;
  };
  if (std::ranges::any_of(texts, is_optimized)) std::erase_if(texts, std::not_fn(is_optimized));
}

}  // namespace

bool IsXlaFile(const File& file) { return IsXplane(file) || IsHloText(file); }

absl::StatusOr<Programs> ReadPrograms(std::span<const File> files, Problems& problems) {
  std::vector<File> sorted(files.begin(), files.end());
  std::ranges::stable_sort(sorted, {}, &File::name);
  Joiner joiner(problems);
  std::vector<std::pair<std::string_view, Profile>> profiles;
  std::vector<File> texts;
  for (const File& file : sorted) {
    if (IsHloText(file)) texts.push_back(file);
    if (!IsXplane(file)) continue;
    absl::StatusOr<Profile> profile = ReadXplane(file, problems);
    if (!profile.ok()) return profile.status();
    for (Module& module : profile->modules) joiner.AddModule(std::move(module));
    profiles.emplace_back(file.name(), *std::move(profile));
  }
  DropUnoptimized(texts);
  for (const File& file : texts) {
    absl::StatusOr<std::vector<Module>> modules = ReadHloText(file, problems);
    if (!modules.ok()) return modules.status();
    for (Module& module : *modules) joiner.AddModule(std::move(module));
  }
  std::map<std::string, Environment> environments;
  for (auto& [name, profile] : profiles) {
    environments[std::string(name)] = profile.environment;
    joiner.AddTimes(std::move(profile), name);
  }
  Programs programs = std::move(joiner).Finish();
  programs.environments = std::move(environments);
  return programs;
}

std::vector<const Instruction*> MembersOf(const Module& module, const Instruction& instruction) {
  std::vector<const Instruction*> members;
  if (!HasBody(instruction)) return members;
  for (const uint32_t callee : instruction.callees) {
    for (const Instruction& member : module.computations[callee].instructions) {
      if (member.opcode != "parameter") members.push_back(&member);
    }
  }
  return members;
}

}  // namespace opblame::parser::xla

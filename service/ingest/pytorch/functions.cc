#include "service/ingest/pytorch/functions.h"

#include <algorithm>
#include <tuple>

namespace opblame::ingest::pytorch {

using parser::inductor::Source;

std::string_view FunctionOf(const Source& source) {
  constexpr std::string_view kResume = "torch_dynamo_resume_in_";
  std::string_view name = source.function;
  if (!name.starts_with(kResume)) return name;
  name.remove_prefix(kResume.size());
  return name.substr(0, name.rfind("_at_"));
}

FirstLines FindFirstLines(const parser::inductor::Log& log) {
  FirstLines lowest;  // A union-find, until the end.
  const auto root_of = [&](std::string_view file, int32_t line) {
    for (int32_t* up = &lowest.try_emplace({file, line}, line).first->second; *up != line;) {
      line = *up = lowest[{file, *up}];
      up = &lowest[{file, line}];
    }
    return line;
  };
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, int32_t> by_call;
  const auto add = [&](const Source& source) {
    const int32_t known =
        by_call.try_emplace({source.file, FunctionOf(source), source.call_path}, source.line)
            .first->second;
    const auto [low, high] =
        std::minmax({root_of(source.file, known), root_of(source.file, source.line)});
    lowest[{source.file, high}] = low;
  };
  for (const parser::inductor::Graph& graph : log.graphs) ForEachSource(graph, add);
  for (auto& [place, line] : lowest) line = root_of(place.first, place.second);
  return lowest;
}

}  // namespace opblame::ingest::pytorch

#include "printer/diagnostic.h"

#include <algorithm>
#include <utility>

#include "printer/internal/snippet.h"

namespace opblame::printer {
namespace {

using internal::Snippet;

struct SeverityLook {
  std::string_view name;
  Style style;
};

SeverityLook LookOf(Severity severity) {
  if (severity == Severity::kWarning) return {"warning", Style::kWarning};
  if (severity == Severity::kNote) return {"note", Style::kNote};
  return {"error", Style::kError};
}

Doc Headline(const Diagnostic& diagnostic) {
  const auto [name, style] = LookOf(diagnostic.severity);
  const Doc code = diagnostic.code.empty() ? Doc() : Doc{"[", diagnostic.code, "]"};
  return {Styled(style, {name, code}), Styled(Style::kEmphasis, {": ", diagnostic.message})};
}

// A snippet for each source, in the order of their first labels, primary ones first.
std::vector<Snippet> SnippetsOf(const Diagnostic& diagnostic) {
  std::vector<Snippet> snippets;
  for (const Role role : {Role::kPrimary, Role::kSecondary}) {
    for (const Label& label : diagnostic.labels) {
      if (label.role != role) continue;
      auto snippet = std::ranges::find(snippets, label.span.source, &Snippet::source);
      if (snippet == snippets.end()) snippet = snippets.emplace(snippet, label.span.source);
      snippet->Add(label,
                   role == Role::kPrimary ? LookOf(diagnostic.severity).style : Style::kNote);
    }
  }
  return snippets;
}

Doc Footnote(std::string_view kind, std::string_view text) {
  std::vector<Doc> lines;
  for (size_t begin = 0; begin < text.size();) {
    const size_t end = std::min(text.find('\n', begin), text.size());
    lines.emplace_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return {Styled(Style::kNote, " = "), Styled(Style::kEmphasis, kind), ": ",
          Align(Join(std::move(lines), HardLine()))};
}

}  // namespace

Doc ToDoc(const Diagnostic& diagnostic, int width) {
  const std::vector<Snippet> snippets = SnippetsOf(diagnostic);
  int64_t digits = 1;
  for (const Snippet& snippet : snippets) {
    digits = std::max(digits, std::ssize(std::to_string(snippet.LastLine())));
  }
  const Doc margin = {HardLine(), Spaces(digits)};
  const Doc spacer = {margin, Styled(Style::kNote, " |")};

  Doc doc = Headline(diagnostic);
  for (const Snippet& snippet : snippets) {
    const bool is_first = &snippet == &snippets.front();
    if (!is_first) doc << spacer;
    doc << margin << Styled(Style::kNote, is_first ? "--> " : "::: ") << snippet.Place() << spacer
        << snippet.Draw(digits, width);
  }
  const bool has_footnotes = !diagnostic.notes.empty() || !diagnostic.help.empty();
  if (has_footnotes && !snippets.empty()) doc << spacer;
  for (const std::string& note : diagnostic.notes) doc << margin << Footnote("note", note);
  for (const std::string& help : diagnostic.help) doc << margin << Footnote("help", help);
  return doc;
}

}  // namespace opblame::printer

// tree and layout.
#include <cstdlib>

#include "service/api/printer.h"
#include "service/cli/command.h"
#include "service/cli/session.h"

namespace opblame::cli {
namespace {

// What both commands take, and how they ask.
class PrinterCommand : public Command {
 protected:
  void DeclareCommon(Arguments& arguments, const std::string& content) {
    arguments.Add({.name = "FILE", .help = content + "; - is standard input", .is_required = true},
                  path_);
    arguments.Add({"--html", "Print escaped HTML, for the inside of a <pre>"}, html_);
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Send(Session& session,
                                absl::StatusOr<Response> (*handler)(const api::Context&,
                                                                    const Request&),
                                Request request) const {
    ASSIGN_OR_RETURN(const parser::File file, parser::File::Open(path_));
    request.set_format(FormatFor(session));
    if (const std::optional<int> width = WidthFor(session)) request.set_width(*width);
    return session.Call(handler, request, {&file, 1});
  }

 private:
  v1::TextFormat FormatFor(const Session& session) const {
    if (html_) return v1::TEXT_FORMAT_HTML;
    if (session.options().json && session.options().color != "always") return v1::TEXT_FORMAT_PLAIN;
    return session.out().render_options().format();
  }

  // A pipe gets the API's default. Its own vast width would put a whole tree on one line.
  static std::optional<int> WidthFor(const Session& session) {
    if (session.options().width) return session.options().width;
    if (!session.out().is_interactive() && std::getenv("COLUMNS") == nullptr) return std::nullopt;
    return session.out().render_options().width();
  }

  std::string path_;
  bool html_ = false;
};

class Tree final : public PrinterCommand {
 public:
  Description Describe() const override {
    return {"tree", "Print a syntax tree, from Python's ast.dump or JSON", "model.ast --depth 4"};
  }

  void Declare(Arguments& arguments) override {
    DeclareCommon(arguments, "The output of `python3 -m ast`, or a tree in JSON");
    arguments.Add({.name = "--style",
                   .help = "The look (default: readable)",
                   .choices = {"readable", "autograph"}},
                  style_);
    arguments.Add({"--depth", "Only the first N levels; 0 is all", "N"}, depth_);
    arguments.Add({"--items", "Only the first N items of each list; 0 is all", "N"}, items_);
    arguments.Add({"--hide-empty", "Leave out fields that are None, unset or empty lists"},
                  hide_empty_);
    arguments.Add({"--noanno", "Leave out fields whose names start with __"}, hide_annotations_);
  }

  absl::StatusOr<Exit> Execute(Session& session) override {
    v1::RenderTreeRequest request;
    request.set_style(style_ == "autograph" ? v1::TREE_STYLE_AUTOGRAPH : v1::TREE_STYLE_READABLE);
    request.set_max_depth(depth_.value_or(0));
    request.set_max_items(items_.value_or(0));
    request.set_hide_empty(hide_empty_);
    request.set_hide_annotations(hide_annotations_);
    ASSIGN_OR_RETURN(const auto response, Send(session, api::RenderTree, request));
    return session.Present(response);
  }

 private:
  std::string style_;
  std::optional<int> depth_;
  std::optional<int> items_;
  bool hide_empty_ = false;
  bool hide_annotations_ = false;
};

class Layout final : public PrinterCommand {
 public:
  Description Describe() const override {
    return {"layout", "Lay a document out at a width", "call.json --width 40"};
  }

  void Declare(Arguments& arguments) override { DeclareCommon(arguments, "A document in JSON"); }

  absl::StatusOr<Exit> Execute(Session& session) override {
    ASSIGN_OR_RETURN(const auto response, Send(session, api::RenderDocument, {}));
    ASSIGN_OR_RETURN(const Exit exit, session.Present(response));
    if (!session.options().json) RETURN_IF_ERROR(session.out().Write("\n"));
    return exit;
  }
};

}  // namespace

void AddPrinterCommands(Commands& commands) {
  commands.push_back(std::make_unique<Tree>());
  commands.push_back(std::make_unique<Layout>());
}

}  // namespace opblame::cli

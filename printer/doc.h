// Documents: text, the places where it may break, and how it is then indented. The algebra is
// Wadler's as prettier extends it, and layouts equal prettier's. See render.h for the output.
//
//   Doc call = Group({"conv2d(", Indent({SoftLine(), Join(arguments, {",", Line()})}), SoftLine(),
//                     ")"});
//
//   conv2d(x, weight)     or, where that does not fit,     conv2d(
//                                                            x,
//                                                            weight
//                                                          )
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "printer/internal/piece.h"
#include "printer/style.h"

namespace opblame::printer {

// A value, like std::string, except that a copy takes constant time and shares its parts. Threads
// may read, copy and render the same Doc at once. Nothing done to one recurses, at any depth.
class Doc {
 public:
  Doc() = default;

  // Text, which is never split. It stays text whoever wrote it: newlines, escape sequences and
  // invalid UTF-8 are spelled out, as by Escape() in text.h.
  // NOLINTBEGIN(google-explicit-constructor): text is a document.
  Doc(std::string_view text) : piece_(internal::Text(text)) {}
  Doc(const std::string& text) : Doc(std::string_view(text)) {}
  Doc(const char* text) : Doc(std::string_view(text)) {}
  // NOLINTEND(google-explicit-constructor)

  // The parts, one after another.
  Doc(std::initializer_list<Doc> parts);

  Doc(const Doc& other) : piece_(other.piece_.Copy()) {
    if (piece_.is_node()) internal::Retain(piece_.node());
  }
  Doc(Doc&& other) noexcept : piece_(other.piece_.Copy()) { other.piece_ = {}; }
  Doc& operator=(Doc other) noexcept {
    std::swap(piece_, other.piece_);
    return *this;
  }
  ~Doc() {
    if (piece_.is_node()) internal::Release(piece_.node());
  }

  // Whether it was built from nothing but empty text.
  bool empty() const { return piece_.size() == 0; }

  // Appends in amortised constant time. Copies are unaffected, and `doc << doc` is fine.
  Doc& operator<<(Doc part);

  // As in TVM, the C string "\n" alone is a HardLine(). In a std::string, it is data, and escaped.
  Doc& operator<<(const char* text);

  // Appends a character, or a number in its shortest exact form. A bool is 1 or 0, as in a stream.
  Doc& operator<<(char character) { return *this << std::string_view(&character, 1); }
  Doc& operator<<(std::integral auto number) { return *this << std::to_string(number); }
  Doc& operator<<(float number);
  Doc& operator<<(double number);

 private:
  friend struct internal::Access;
  friend Doc Line();
  friend Doc SoftLine();
  friend Doc HardLine();

  explicit Doc(internal::Piece piece) : piece_(piece) {}

  internal::Piece piece_;
};

// Text.

// Text whose bytes reach the output as they are, but for HTML's `&<>"'`. For trusted text only.
Doc Verbatim(std::string_view text);

Doc Spaces(int64_t count);

// The words of `text`, as many on each line as fit. Any run of ASCII white space parts two words,
// and a line may also break between Chinese or Japanese characters.
Doc Paragraph(std::string_view text);

// Lines. A newline trims the spaces and tabs before it, and is followed by the indentation.

// A newline, or a space where its group is flat.
inline Doc Line() { return Doc(internal::Piece::OfLine(internal::kLine)); }

// A newline, or nothing where its group is flat.
inline Doc SoftLine() { return Doc(internal::Piece::OfLine(internal::kSoftLine)); }

// Always a newline. It breaks every group around it.
inline Doc HardLine() { return Doc(internal::Piece::OfLine(internal::kHardLine)); }

// A hard line, and `columns` more of indentation for just the line that it starts.
Doc NewLine(int columns = 0);

// Sequences.

Doc Concat(std::vector<Doc> parts);

// The items with `separator` between them. It is empty for no items.
Doc Join(std::vector<Doc> items, const Doc& separator = ", ");

// `parts` are item, separator, item, and so on. A separator is flat if the items on both sides of
// it fit on the line, and an item if it fits by itself.
Doc Fill(std::vector<Doc> parts);

// The same, with one separator between all of the items.
Doc Fill(std::vector<Doc> items, const Doc& separator);

// Choices.

// Names a group, so that an IfBreak() anywhere can follow it.
enum class GroupId : int64_t { kNone };  // NOLINT(performance-enum-size): the values are ids.
GroupId NewGroupId();

// Flat, with everything in it, if it fits on the line together with what follows it up to the next
// possible newline. Otherwise its own lines are newlines, and the groups in it choose for
// themselves. Lines outside any group are newlines.
Doc Group(Doc doc, GroupId id = GroupId::kNone);

// A group that is never flat. It breaks every group around it.
Doc BrokenGroup(Doc doc, GroupId id = GroupId::kNone);

// Chooses by the group around it, or by the group named `id`, which counts as flat until layout
// reaches it. A hard line in either form breaks the groups around it.
Doc IfBreak(Doc broken, Doc flat = {}, GroupId id = GroupId::kNone);

// Indentation. It follows each newline inside `doc`, so the first line does not move.

// Adds `columns` spaces. A negative number takes spaces away, but never a prefix.
Doc Nest(int columns, Doc doc);
inline Doc Indent(Doc doc) { return Nest(2, std::move(doc)); }

// Indents to the column at which `doc` starts. Prefixes around it are kept.
Doc Align(Doc doc);

// Adds `text`, such as "// " or "│ ".
Doc Prefix(std::string_view text, Doc doc, Style text_style = Style::kPlain);

// Marks. They never change the layout.

// The innermost style wins.
Doc Styled(Style style, Doc doc);

// RenderTo() reports where `doc` landed, under the caller's `id`.
Doc Annotated(int64_t id, Doc doc);

}  // namespace opblame::printer

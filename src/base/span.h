// Places in the text that an author wrote.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace headrace {

struct SourceText;

/// A range of bytes in a text. The default span points nowhere.
struct Span {
  std::shared_ptr<const SourceText> source;
  std::size_t begin = 0;
  std::size_t end = 0;

  /// All of a file, or of an expression that stands alone.
  static Span of_file(std::string name, std::string text);

  /// All of `text`, which is what `written` says once quotes, escapes and indentation are undone,
  /// as CXL is inside YAML. Diagnostics about it point into the outer file.
  static Span embedded(std::string text, Span written);

  explicit operator bool() const { return source != nullptr; }
  std::string_view text() const;

  /// Bytes `from` to `to` of this span.
  Span part(std::size_t from, std::size_t to) const { return {source, begin + from, begin + to}; }

  /// The same place in the outermost file.
  Span in_file() const;
};

struct SourceText {
  /// Bytes `begin` to `end` of the text stand for other bytes of `written_at`, as for `${NAME}`.
  struct Substitution {
    std::size_t begin, end;
    std::size_t written_begin, written_end;
  };

  std::string name;
  std::string text;
  Span written_at;
  /// In sequence. If there are any, they are all that the text changes.
  std::vector<Substitution> substitutions;
  /// The number of its first line. A call in a program's own source has a line, but no text.
  std::size_t first_line = 1;
};

/// A word of the author's, and where it stands.
struct Name {
  std::string text;
  Span span;
};

}  // namespace headrace

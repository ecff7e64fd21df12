// Places in the text that an author wrote.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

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
  std::string name;
  std::string text;
  Span written_at;
};

/// A word of the author's, and where it stands.
struct Name {
  std::string text;
  Span span;
};

}  // namespace headrace

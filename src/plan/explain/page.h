#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace headrace {

/// Text in lines of at most 100 columns, safe for a terminal.
class Page {
 public:
  /// Later lines of a paragraph are indented a little more than the first.
  void paragraph(std::size_t indent, std::string_view text) { wrap(indent, 4, text); }
  /// All lines start at the margin.
  void block(std::size_t indent, std::string_view text) { wrap(indent, 0, text); }
  /// A paragraph after a blank line.
  void heading(std::string_view title);
  std::string take() { return std::move(text_); }

 private:
  void wrap(std::size_t indent, std::size_t hang, std::string_view raw);

  std::string text_;
};

}  // namespace headrace

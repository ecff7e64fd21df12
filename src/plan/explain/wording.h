// Steps and figures in the author's words, without the columns and steps that are the engine's own,
// and the page that they are printed on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "plan/plan.h"

namespace headrace {

/// `text` with the engine's own columns named by what they stand for.
std::string plain_words(std::string text);

/// What a step does, a line for each action. None for a step that only keeps the books.
std::vector<std::string> actions_of(const Plan& plan, const Step& step);

/// "1,200".
std::string with_commas(std::uint64_t number);
/// To two digits, as befits an estimate.
std::string rounded_count(double count);
/// "0.4 ms", "250 ms", "1.25 s".
std::string duration_text(double seconds);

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

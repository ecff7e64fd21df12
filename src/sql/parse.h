// From the text of one query to its tree.
#pragma once

#include "base/diagnostic.h"
#include "sql/tree.h"

namespace headrace::sql {

inline constexpr std::size_t kMaxQueryBytes = std::size_t{4} << 20;
/// Of parentheses, subqueries and calls. Each operator of a chain, and each join, is a level too.
inline constexpr std::size_t kMaxNesting = 250;
inline constexpr std::size_t kMaxGroupingSets = 256;
/// Of the items of one SELECT, and of the queries of one WITH.
inline constexpr std::size_t kMaxNamedParts = 5000;

/// Raises E631 for a fault of syntax, E632 for SQL that Headrace lacks, and E633 past a limit.
ast::Statement parse(const Span& text);

/// Counts a level of recursion while it lives, and raises past `limit`.
class Nesting {
 public:
  Nesting(std::size_t& depth, std::size_t limit, const Span& place);
  ~Nesting() { --depth_; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

 private:
  std::size_t& depth_;
};

/// With each stretch of white space as one space.
std::string one_line(std::string_view text);

/// Raises E632. `what` is the feature's name.
[[noreturn]] void refuse(const Span& place, std::string_view what, std::string help = {});
/// Raises E633. `limit` completes "the limit is".
[[noreturn]] void refuse_size(const Span& place, std::string_view limit);

}  // namespace headrace::sql

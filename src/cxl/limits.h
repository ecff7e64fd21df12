// The bounds that keep any CXL text from exhausting the stack or the memory.
#pragma once

#include <cstddef>
#include <memory>
#include <unordered_map>

#include "base/span.h"

namespace headrace::cxl {

/// Levels in one expression. Each operator of a chain and each arm of a `match` is a level.
inline constexpr std::size_t kMaxDepth = 500;
/// Operations in one expression, once module functions are written out.
inline constexpr std::size_t kMaxOperations = 100'000;
inline constexpr std::size_t kMaxEmitEachDepth = 32;

[[noreturn]] void fail_too_large(const Span& span);

struct Expr;

/// Expressions share parts, so that one may be far larger than the work that made it. This measures
/// each part once.
class Extents {
 public:
  /// Whether it is within both limits.
  bool fits(const std::shared_ptr<const Expr>& expr);

 private:
  struct Extent {
    std::size_t depth = 1;
    std::size_t operations = 1;
  };
  Extent measure(const std::shared_ptr<const Expr>& expr);

  std::unordered_map<std::shared_ptr<const Expr>, Extent> known_;
};

/// For a value that an expression builds out of others. A row that passes them fails.
inline constexpr std::size_t kMaxBuiltDepth = 64;
inline constexpr std::size_t kMaxBuiltBytes = std::size_t{10} << 20;

}  // namespace headrace::cxl

// The bounds that keep any CXL text from exhausting the stack or the memory.
#pragma once

#include <cstddef>

#include "base/span.h"

namespace headrace::cxl {

/// Levels in one expression. Each operator of a chain and each arm of a `match` is a level.
inline constexpr std::size_t kMaxDepth = 500;
/// Operations in one expression, once module functions are written out.
inline constexpr std::size_t kMaxOperations = 100'000;
inline constexpr std::size_t kMaxEmitEachDepth = 32;

[[noreturn]] void fail_too_large(const Span& span);

/// For a value that an expression builds out of others. A row that passes them fails.
inline constexpr std::size_t kMaxBuiltDepth = 64;
inline constexpr std::size_t kMaxBuiltBytes = std::size_t{10} << 20;

}  // namespace headrace::cxl

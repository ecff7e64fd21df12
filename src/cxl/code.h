// CXL as a front end hands it to the planner.
#pragma once

#include <memory>

#include "base/span.h"

namespace headrace::cxl {

namespace syntax {
struct Program;
}

/// Statements or one expression, either as text or as a tree that a front end has built.
struct Code {
  /// The text. If there is a tree, this is only the place to which diagnostics point.
  Span span;
  std::shared_ptr<const syntax::Program> tree = {};

  /// Whether it holds neither a statement nor an expression.
  bool is_blank() const;
};

}  // namespace headrace::cxl

// The windows of a Transform.
#pragma once

#include "cxl/check.h"
#include "plan/bind/binder.h"

namespace headrace {

/// What its CXL knows of a window. Raises for a frame that is not well written.
cxl::Scope::Window window_in_scope(const TransformSpec::Window& window);

/// Fills the result of each of `program.windows`, and keeps the rows' sequence. It may change the
/// program's statements, and run and remove those of its first part.
void add_windows(const Binder& binder, const TransformSpec& spec, cxl::RowProgram& program,
                 Relation& rows, const FailureSite& site);

}  // namespace headrace

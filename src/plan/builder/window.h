#pragma once

#include "plan/bind/binder.h"

namespace headrace {

/// Adds the steps that fill the result of each window call of `program` for the rows of `input`,
/// and returns the last. The rows leave in the sequence in which they came. It may change the
/// program's statements, and take over those of its first part.
StepId bind_window(const Binder& binder, const TransformSpec::Window& window,
                   cxl::RowProgram& program, const Stream& input, const FailureSite& site);

}  // namespace headrace

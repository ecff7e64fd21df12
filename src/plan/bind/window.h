#pragma once

#include "plan/bind/binder.h"

namespace headrace {

/// Adds the steps that fill each call's result for the rows of `input`, and returns the last. The
/// rows leave in the sequence in which they came.
StepId bind_window(const Binder& binder, const TransformSpec::Window& window,
                   std::vector<cxl::WindowCall> calls, const Stream& input,
                   const FailureSite& site);

}  // namespace headrace

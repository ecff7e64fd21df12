// A Transform's `log` directives, as Trace statements on its input row.
#pragma once

#include "plan/bind/binder.h"

namespace headrace {

/// The statements of the directives for that occasion.
cxl::Statements bind_logs(const Binder& binder, const TransformSpec& spec, const Schema& row,
                          TransformSpec::Log::When when);

}  // namespace headrace

// Rows that fail together: by a correlation key, or by file.
#pragma once

#include "plan/bind/binder.h"

namespace headrace {

/// Adds a Gate after the Source, if it needs one.
Stream gate_groups(const Binder& binder, const SourceSpec& spec, Stream source);

/// Refuses error settings that contradict each other or the Sources.
void check_error_handling(const Graph& graph);

}  // namespace headrace

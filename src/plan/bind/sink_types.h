#pragma once

#include "plan/bind/binder.h"
#include "plan/steps/write.h"

namespace headrace {

/// Fixes the type that each written column has in a Parquet or Arrow file: what the Sink declares,
/// else what the Source had if the values pass through unchanged, else a default for its kind.
void choose_stored_types(const Binder& binder, const SinkSpec& spec, Write& write);

}  // namespace headrace

#pragma once

#include "exec/sink/publisher.h"

namespace headrace {

struct Plan;
struct Step;
struct Write;

/// Whether a later row can add a column to the header of a Write step's file.
bool may_widen(const Plan& plan, const Step& step);

/// Standard output gets a Sink's bytes at once if none of them can be taken back or changed later.
StreamTiming stream_timing(const Plan& plan, const Write& write);

}  // namespace headrace

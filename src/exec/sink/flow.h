#pragma once

#include "exec/sink/publisher.h"

namespace headrace {

struct Plan;
struct Write;

/// Standard output gets a Sink's bytes at once if none of them can be taken back or changed later.
StreamTiming stream_timing(const Plan& plan, const Write& write);

}  // namespace headrace

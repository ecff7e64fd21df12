#pragma once

#include "plan/bind/binder.h"
#include "plan/steps/write.h"

namespace headrace {

/// Settles which columns a Sink writes, under what names and in what sequence.
void choose_columns(const Binder& binder, const SinkSpec& spec, const Stream& input, Write& write);

}  // namespace headrace

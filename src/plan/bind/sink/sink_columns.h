#pragma once

#include "plan/bind/binder.h"
#include "plan/steps/write.h"

namespace headrace {

/// Settles which columns a Sink writes, under what names and in what sequence.
void choose_columns(const Binder& binder, const SinkSpec& spec, const Stream& input, Write& write);

/// For a name in `exclude` that no column has, and that is near to one that is `written`.
Diagnostic misspelt_exclusion(std::string_view sink, const Name& name, std::string_view written);

}  // namespace headrace

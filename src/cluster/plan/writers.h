// Whether the tasks of a cluster can share the writing of a Sink.
#pragma once

#include <string_view>

#include "plan/step.h"

namespace headrace::cluster {

/// Whether the files that tasks write for the step can be joined into one.
bool joins_from_parts(const Step& write);

/// Why one task must write all rows, if one must. It follows the Sink's name.
std::string_view why_one_writer(const Step& write);

}  // namespace headrace::cluster

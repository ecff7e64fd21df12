// The outputs of earlier runs that no new file replaces: surplus parts, and old dead letters.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "exec/sink/publisher.h"

namespace headrace {

/// The parts after those that the run wrote, each in its real folder. Raises if one may not be
/// removed, as a reader would take it for a part of the new output.
std::vector<std::string> surplus_parts(std::span<const PartSeries> all);

/// Whether the file, which may be compressed, starts as one of dead letters does.
bool is_dead_letter_file(const std::string& path);

}  // namespace headrace

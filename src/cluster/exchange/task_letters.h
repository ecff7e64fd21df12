// Dead letters and failed groups on their way from the tasks that find them to those that need
// them.
#pragma once

#include <string>

#include "cluster/messages.h"

namespace headrace {
class Rejections;
class Run;
}  // namespace headrace

namespace headrace::cluster {

/// Moves all that the run has set aside to a new file at `path`.
Letters send_letters(Run& run, std::string path);

/// Tells the run which groups failed in earlier attempts.
void load_failed_groups(Run& run, const Briefing& briefing);

/// As `DeadLetters::write`, for the letters of all tasks and attempts.
std::uint64_t write_letters(Run& run, const Briefing& briefing);

}  // namespace headrace::cluster

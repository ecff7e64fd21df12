// Dead letters and failed groups on their way from the tasks that find them to those that need
// them.
#pragma once

#include <string>

#include "cluster/messages.h"
#include "exec/task.h"

namespace headrace::cluster {

/// Moves the letters and the ids to a new file at `path`.
Letters send_letters(TaskContext& task, const LetterPile& recurring, const FailedGroups& failed,
                     std::string path);

/// Tells the task which groups failed in earlier attempts.
void load_failed_groups(TaskContext& task, const Briefing& briefing);

/// As `DeadLetters::write`, for the letters of all tasks and attempts.
std::uint64_t write_letters(Run& run, const Briefing& briefing);

}  // namespace headrace::cluster

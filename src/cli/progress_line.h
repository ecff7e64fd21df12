// How far a long run has come, on a terminal.
#pragma once

#include <thread>

#include "exec/run_options.h"

namespace headrace::cli {

/// Redraws one line of standard error until the thread is destroyed, starting after a second.
std::jthread show_progress(const Progress& progress);

}  // namespace headrace::cli

#pragma once

#include <atomic>

namespace headrace::cli {

/// From now on SIGINT and SIGTERM only set this flag, so that a run can remove what it has staged.
const std::atomic<bool>& catch_interrupts();

}  // namespace headrace::cli

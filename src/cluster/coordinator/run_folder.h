#pragma once

#include <string>

#include "exec/sink/staging.h"

namespace headrace::cluster {

/// A run's own folder in the shared spill folder, for crossings and staged parts. It is removed on
/// destruction, or if the coordinator is killed, by the next run. Then no task can add to it.
PrivateFolder make_run_folder(const std::string& spill_dir);

}  // namespace headrace::cluster

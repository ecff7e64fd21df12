#pragma once

#include "cli/arguments.h"
#include "explore/subject.h"

namespace headrace::cli {

/// The job, as the page takes it.
explore::Subject subject_of(const JobArguments& job);

}  // namespace headrace::cli

#pragma once

#include <cstdint>
#include <string>

#include "exec/execute.h"

namespace headrace {

/// Joins the small files of each partition into files of up to `target_bytes`, in one commit.
RunResult::Table compact_table(const std::string& root, std::uint64_t target_bytes,
                               const RunOptions& options);

}  // namespace headrace

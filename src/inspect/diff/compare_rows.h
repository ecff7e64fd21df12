#pragma once

#include <memory>

#include "exec/run.h"
#include "inspect/diff/stored_files.h"

namespace headrace::comparison {

/// An operator with an input for each file. It fills `result` as it finishes.
std::unique_ptr<Operator> make_comparison(Run& run, const Step& step, const DiffRequest& request,
                                          const std::array<FileColumns, 2>& files, bool typed,
                                          DiffResult& result);

}  // namespace headrace::comparison

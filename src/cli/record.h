// The row that `eval` works on.
#pragma once

#include "cli/arguments.h"
#include "column/value.h"

namespace headrace::cli {

/// The fields of `--record`, then those of `--field`, which replace any of the same name.
Value::Map read_record(const EvalArguments& arguments);

}  // namespace headrace::cli

// Which columns the key of a comparison names.
#pragma once

#include "inspect/diff/diff.h"

namespace headrace::comparison {

/// Starts `result.by_key`, and moves the key's columns to the front of `result.columns`. Needs the
/// result's columns and counts of rows. Raises if a file that has rows lacks one of them.
void put_key_first(const DiffRequest& request, DiffResult& result);

}  // namespace headrace::comparison

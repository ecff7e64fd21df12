#pragma once

#include <functional>
#include <memory>

#include "api/result/table_data.h"
#include "exec/operator.h"

namespace headrace {
class Run;
}

namespace headrace::api {

/// An operator that makes chunks on all workers, and gives them to `take` one at a time, in row
/// sequence. If there is no row, it gives the `empty_chunk`. `columns` must outlast it.
std::unique_ptr<Operator> make_gather(Run& run, const ResultColumns& columns,
                                      const std::function<void(Chunk)>& take);

/// A chunk with no rows, and with the undeclared columns that rows would have had.
Chunk empty_chunk(Run& run, const ResultColumns& columns);

}  // namespace headrace::api

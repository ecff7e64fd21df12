#pragma once

#include <functional>
#include <memory>

#include "api/result/table_data.h"
#include "exec/operator.h"

namespace headrace::api {

/// An operator that makes chunks on all workers, and gives them to `take` one at a time, in row
/// sequence. `columns` must outlast it.
std::unique_ptr<Operator> make_gather(const ResultColumns& columns,
                                      std::function<void(Chunk)> take);

}  // namespace headrace::api

#pragma once

#include <memory>

#include "format/writer.h"

namespace headrace {

/// For Parquet and Arrow IPC. It loads the module only when a file begins.
std::unique_ptr<Writer> make_typed_writer(const WriteRequest& request);

}  // namespace headrace

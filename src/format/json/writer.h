#pragma once

#include <memory>

#include "format/writer.h"

namespace headrace {

/// One object for each row, in an array or one to a line.
std::unique_ptr<Writer> make_json_writer(const WriteRequest& request);

}  // namespace headrace

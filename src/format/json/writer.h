#pragma once

#include <memory>

#include "format/writer.h"

namespace headrace::json {

/// One object for each row, in an array or one to a line.
std::unique_ptr<Writer> make_writer(const WriteRequest& request);
std::unique_ptr<PartJoiner> make_part_joiner(const WriteRequest& request);

}  // namespace headrace::json

// Writing Parquet. Each function is as its namesake in `FileFormat`.
#pragma once

#include <memory>

#include "format/writer.h"

namespace headrace::parquet {

std::unique_ptr<Writer> make_writer(const WriteRequest& request);
std::unique_ptr<PartJoiner> join_parts(const WriteRequest& request);

}  // namespace headrace::parquet

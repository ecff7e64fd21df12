#pragma once

#include <memory>

#include "format/reader.h"

namespace headrace {

/// For Parquet and Arrow IPC. Planning has given each column of the request its `stored` type.
std::unique_ptr<FileReader> make_typed_reader(const InputFile& file, const ReadRequest& request);

}  // namespace headrace

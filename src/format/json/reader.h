#pragma once

#include <cstddef>
#include <memory>

#include "format/byte_source.h"
#include "format/reader.h"

namespace headrace::json {

/// Finds the first record at once, and reads the rest in pieces of `piece_size` bytes.
std::unique_ptr<FileReader> make_reader(std::unique_ptr<ByteSource> bytes, const InputFile& file,
                                        const ReadRequest& request, std::size_t piece_size);

}  // namespace headrace::json

#pragma once

#include <cstddef>
#include <memory>

#include "format/reader.h"

namespace headrace::csv {

/// As `TextFormat::read_text` and `find_rows`.
std::unique_ptr<FileReader> make_reader(std::unique_ptr<ByteSource> bytes, const InputFile& file,
                                        const ReadRequest& request, std::size_t piece_size,
                                        const SplitRequest& part = {});
RowFinder make_row_finder(std::unique_ptr<ByteSource>& bytes, const InputFile& file,
                          const ReadRequest& request);

}  // namespace headrace::csv

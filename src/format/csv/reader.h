#pragma once

#include <cstddef>
#include <memory>

#include "format/byte_source.h"
#include "format/stretch.h"

namespace headrace::csv {

/// Reads the header at once, and the rest in pieces of `piece_size` bytes.
std::unique_ptr<FileReader> make_reader(std::unique_ptr<ByteSource> bytes, const InputFile& file,
                                        const ReadRequest& request, std::size_t piece_size,
                                        const StretchRequest& part = {});

/// As `headrace::cut_points`.
std::vector<std::uint64_t> cut_points(std::unique_ptr<ByteSource> bytes, const InputFile& file,
                                      const ReadRequest& request,
                                      std::span<const std::uint64_t> near);

}  // namespace headrace::csv

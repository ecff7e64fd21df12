#pragma once

#include <memory>

#include "format/stretch.h"

namespace headrace {

/// For Parquet and Arrow IPC. Planning has given each column of the request its `stored` type.
std::unique_ptr<FileReader> make_typed_reader(const InputFile& file, const ReadRequest& request,
                                              FileStretch stretch = {});

/// As `cut_points`. Each row group stands for an equal share of the file's bytes.
std::vector<std::uint64_t> typed_cut_points(const InputFile& file, Format format,
                                            std::span<const std::uint64_t> near);

}  // namespace headrace

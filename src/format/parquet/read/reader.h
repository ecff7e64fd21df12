// Reading Parquet. These are the methods of `FileFormat`.
#pragma once

#include "format/file_format.h"
#include "format/typed/stored_column.h"

namespace headrace::parquet {

/// Planning has given each column of the request its `stored` type.
std::unique_ptr<FileReader> open_file(const InputFile& file, const ReadRequest& request,
                                      FileSplit split);
/// Each row group stands for an equal share of the file's bytes.
std::vector<std::uint64_t> find_split_points(const InputFile& file,
                                             std::span<const std::uint64_t> near);
std::vector<StoredColumn> read_columns(const InputFile& file);
FileStatistics read_file_statistics(const InputFile& file);

}  // namespace headrace::parquet

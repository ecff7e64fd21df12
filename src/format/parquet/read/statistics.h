// What a file's statistics, page indexes, Bloom filters and dictionaries say of a column that is
// not nested.
#pragma once

#include <vector>

#include "format/file_format.h"
#include "format/parquet/read/column_chunk.h"

namespace headrace::parquet {

/// `place` is that of the chunk's leaf among the file's.
ColumnRange range_of_chunk(const Footer& footer, std::size_t place, const ChunkEntry& entry);

/// Those of all row groups together.
FileStatistics statistics_of_file(const Footer& footer, FileWindow& window);

// These need the chunk's pages to be listed.

/// One for each page, or none if it has no column index that can be used.
std::vector<ColumnRange> ranges_of_pages(const Footer& footer, std::size_t leaf,
                                         const ColumnChunk& chunk, FileWindow& window);

/// As `ColumnRange::may_hold`.
bool bloom_filter_may_hold(const Footer& footer, const ColumnChunk& chunk, const Value& value,
                           FileWindow& window);
bool dictionary_may_hold(ColumnChunk& chunk, const Value& value, FileWindow& window);

}  // namespace headrace::parquet

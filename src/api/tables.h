// Frames over rows in memory: another library's, or those that a demand kept.
#pragma once

#include <cstdint>

#include "format/arrow/stream_table.h"
#include "headrace/frame.h"

namespace headrace::api {

/// `settings` are the keys of a Source.
Frame from_producer(ArrowProducer producer, Map settings, const Place& at);

struct Cached {
  Frame frame;
  std::shared_ptr<const MemoryTable> table;
  std::uint64_t rows_read = 0;
};

Result<Cached> cache_rows(const Frame& frame, const DemandOptions& options, const Place& at);

}  // namespace headrace::api

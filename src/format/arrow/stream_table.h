// A table that another library gives as an Arrow C stream.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "format/arrow/c_data.h"

namespace headrace {

class MemoryTable;

using ArrowStream = arrow_c::Owned<ArrowArrayStream>;

struct ArrowProducer {
  /// A stream that has not been read. It tells the columns, and serves the first read.
  ArrowStream first;
  /// Gives a new stream of the same rows. Without it, the table can be read only once.
  std::function<ArrowStream()> again = {};
  /// If not, `first` is released at once, as its producer may not be left waiting.
  bool keeps_first = true;
  /// Of a table that lies in memory, so that `again` costs little.
  std::optional<std::uint64_t> rows = {};
};

/// Reads no rows. Columns borrow the producer's buffers where their layout is the engine's.
std::shared_ptr<const MemoryTable> make_stream_table(ArrowProducer producer);

}  // namespace headrace

// Where the records of a JSON file are.
#pragma once

#include <cstdint>

#include "format/byte_source.h"
#include "format/json/layout.h"

namespace headrace::json {

struct Framing {
  /// `Object` stands for one or more top-level objects, each over any number of lines.
  JsonShape shape = JsonShape::Lines;
  /// How many objects and arrays are open around a record.
  std::int64_t depth = 0;
};

/// Detects the shape, follows `record_path`, and consumes all that precedes the first record.
Framing find_records(ByteSource& bytes, const Layout& layout);

}  // namespace headrace::json

// Where the records of a JSON file are.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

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

/// Looks through the text after the records for a key of `record_path` that comes again.
class RepeatedPathFinder {
 public:
  /// Takes the text part by part, and gives the error once it meets such a key.
  std::optional<Diagnostic> look(std::string_view text, const Layout& layout);

 private:
  std::size_t closed_ = 0;  ///< Objects on the path that have ended.
  std::int64_t depth_ = 0;  ///< Below the innermost that has not.
  bool in_string_ = false;
  bool escaped_ = false;
  bool at_key_ = false;
  std::string key_;
};

}  // namespace headrace::json

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/options.h"

namespace headrace::json {

enum class JsonShape : std::uint8_t { Array, Lines, Object };

/// One row for each element of an array.
struct SplitToRows {
  Name field;
  bool keep_empty = true;
  /// Lifts an element's keys to the top, instead of keeping them under `field`.
  bool extract = true;
  std::string position_column;
};

struct SourceOptions {
  /// Detected if it is absent. A `record_path` outranks it.
  std::optional<JsonShape> shape;
  std::vector<std::string> record_path;
  std::vector<SplitToRows> split_to_rows;
  /// Without these two, a row fails if a value that is used has such a fault.
  bool takes_last_of_repeated_keys = false;
  bool replaces_lone_surrogates = false;
};

/// What JSON, which has neither, gets for NaN and the infinities.
enum class NonFinite : std::uint8_t { Error, Null, Keep };

struct SinkOptions {
  bool json_lines = false;
  bool pretty = false;
  bool preserve_nulls = false;
  NonFinite non_finite = NonFinite::Error;
};

inline const SourceOptions& own(const ReadOptions& all) { return all.format.get<SourceOptions>(); }
inline SourceOptions& own(ReadOptions& all) { return all.format.edit<SourceOptions>(); }
inline const SinkOptions& own(const WriteOptions& all) { return all.format.get<SinkOptions>(); }

}  // namespace headrace::json

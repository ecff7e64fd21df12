#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/options.h"

namespace headrace::csv {

/// As the quote character, it says that no cell is quoted.
inline constexpr char kNoQuote = '\0';

/// An option that is absent was not written.
struct SourceOptions {
  std::optional<char> delimiter;
  /// The delimiter that is tried first if none was written.
  char usual_delimiter = ',';
  char quote = '"';
  /// Makes plain text of a quote, a delimiter, a line end or itself that follows it.
  std::optional<char> escape;
  /// The cells that a row lacks at its end are empty.
  bool pads_short_rows = false;
  bool has_header = true;
  /// Lines to pass over at the start, as an editor counts them: blank ones too, whatever quotes
  /// they hold.
  std::optional<std::uint64_t> skip_rows;
  /// What a line to pass over starts with, if anything.
  std::string comment;

  char likely_delimiter() const { return delimiter.value_or(usual_delimiter); }
};

/// How a cell holds an array.
struct JoinValues {
  enum class OnConflict : std::uint8_t { Error, Escape, EncodeJson };

  Name field;
  std::string delimiter = ";";
  OnConflict on_conflict = OnConflict::Error;
  std::string escape = "\\";
};

struct SinkOptions {
  char delimiter = ',';
  bool include_header = true;
  bool escape_formulas = false;
  std::vector<JoinValues> join_values;
};

inline const SourceOptions& own(const ReadOptions& all) { return all.format.get<SourceOptions>(); }
inline SourceOptions& own(ReadOptions& all) { return all.format.edit<SourceOptions>(); }
inline const SinkOptions& own(const WriteOptions& all) { return all.format.get<SinkOptions>(); }

}  // namespace headrace::csv

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/options.h"

namespace headrace::csv {

/// As the quote character, it says that no cell is quoted.
inline constexpr char kNoQuote = '\0';

/// The scanner's delimiter in the place of one of several bytes. UTF-8 never holds it.
inline constexpr char kStandIn = '\xFE';

/// An option that is absent was not written.
struct SourceOptions {
  std::optional<char> delimiter;
  /// Empty unless the delimiter is `kStandIn`.
  std::string long_delimiter;
  /// The delimiter that is tried first if none was written.
  char usual_delimiter = ',';
  char quote = '"';
  /// Makes plain text of a quote, a delimiter, a line end or itself that follows it.
  std::optional<char> escape;
  /// The cells that a row lacks at its end are empty.
  bool pads_short_rows = false;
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

enum class QuoteStyle : std::uint8_t { Necessary, Always, NonNumeric, Never };

struct SinkOptions {
  char delimiter = ',';
  QuoteStyle quote_style = QuoteStyle::Necessary;
  std::string null_value;
  char decimal_separator = '.';
  bool is_for_excel = false;
  bool include_header = true;
  bool escape_formulas = false;
  std::vector<JoinValues> join_values;

  bool quotes_text() const {
    return quote_style == QuoteStyle::Always || quote_style == QuoteStyle::NonNumeric;
  }
};

inline const SourceOptions& own(const ReadOptions& all) { return all.format.get<SourceOptions>(); }
inline SourceOptions& own(ReadOptions& all) { return all.format.edit<SourceOptions>(); }
inline const SinkOptions& own(const WriteOptions& all) { return all.format.get<SinkOptions>(); }

/// Whether there is text that such a file cannot hold.
inline bool checks_each_text(const WriteOptions& all) {
  return !all.encoding.empty() || own(all).quote_style == QuoteStyle::Never;
}

}  // namespace headrace::csv

// What an author can say about reading and writing files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/span.h"
#include "column/type.h"
#include "format/arrow/stored_type.h"

namespace headrace {

enum class Format : std::uint8_t { Csv, Json, Parquet, Arrow };

/// Whether files of this format say what columns they have, and of what types.
constexpr bool is_typed(Format format) {
  return format == Format::Parquet || format == Format::Arrow;
}

struct ColumnSpec {
  Name name;
  /// Of each element, if the column is `multiple`. A decimal's declared scale is the type's.
  Type type;
  std::string source_name;  ///< Its name in the file, if that differs.
  /// strftime patterns, tried in turn, in place of the default spellings of a date.
  std::vector<std::string> date_formats;
  std::optional<int> precision;
  /// The type was found from some rows. A value that would lose something by it fails.
  bool inferred = false;
  bool multiple = false;
  /// Read in place of a missing or empty value.
  std::optional<std::string> default_text;
  /// Fails a row whose value is null or empty.
  bool required = false;
  /// If any, the only values allowed.
  std::vector<std::string> allowed;
  /// How typed files hold the column: as planning found it, or as a Sink's `schema` asks.
  std::optional<StoredType> stored;
  /// A file may lack it, whatever the job does with it.
  bool optional = false;
  /// In place of those of the ReadOptions.
  std::optional<std::vector<std::string>> null_values = {};
  /// Whether the name is no path, so that its dots open no objects in a JSON output.
  bool literal_name = false;

  const std::string& name_in_file() const { return source_name.empty() ? name.text : source_name; }
  /// As CXL sees it.
  Type column_type() const { return multiple ? Type{Kind::Array, true} : type; }
};

/// Several values in one cell.
struct SplitValues {
  Name field;
  std::string delimiter = ";";
  std::string escape;
  bool json = false;
};

/// One row for each element of a JSON array.
struct SplitToRows {
  Name field;
  bool keep_empty = true;
  bool extract =
      true;  ///< Lift an element's keys to the top, instead of keeping them under `field`.
  std::string position_column;
};

enum class JsonShape : std::uint8_t { Array, Lines, Object };
enum class OnUnmapped : std::uint8_t { Carry, Drop, Reject };

/// As the quote character, it says that no cell is quoted.
inline constexpr char kNoQuote = '\0';

struct ReadOptions {
  Format format = Format::Csv;
  std::vector<ColumnSpec> columns;
  OnUnmapped on_unmapped = OnUnmapped::Carry;
  std::vector<SplitValues> split_values;

  // CSV. An option that is absent was not written.
  std::optional<char> delimiter;
  char quote = '"';
  /// Makes plain text of a quote, a delimiter, a line end or itself that follows it.
  std::optional<char> escape;
  /// The cells that a row lacks at its end are empty.
  bool pads_short_rows = false;
  bool has_header = true;
  /// A name that iconv knows, or empty. For JSON too.
  std::string encoding;
  /// The delimiter that is tried first if none was written.
  char usual_delimiter = ',';
  /// Lines to pass over at the start, as an editor counts them: blank ones too, whatever quotes
  /// they hold.
  std::optional<std::uint64_t> skip_rows;
  /// What a line to pass over starts with, if anything.
  std::string comment;
  /// Unquoted cells that stand for a missing value in a nullable column.
  std::vector<std::string> null_values;
  std::optional<char> decimal_separator;
  std::string thousands_separator;

  // JSON.
  std::optional<JsonShape> json_shape;
  std::vector<std::string> record_path;
  std::vector<SplitToRows> split_to_rows;
  /// Without these two, a row fails if a value that is used has such a fault.
  bool takes_last_of_repeated_keys = false;
  bool replaces_lone_surrogates = false;

  char point() const { return decimal_separator.value_or('.'); }
  /// Whether the author has left it open what the point in `1.234` means.
  bool may_doubt_point() const {
    return format == Format::Csv && delimiter != ',' && !decimal_separator &&
           thousands_separator.empty();
  }
};

/// How a CSV cell holds an array.
struct JoinValues {
  enum class OnConflict : std::uint8_t { Error, Escape, EncodeJson };

  Name field;
  std::string delimiter = ";";
  OnConflict on_conflict = OnConflict::Error;
  std::string escape = "\\";
};

/// What JSON, which has neither, gets for NaN and the infinities.
enum class NonFinite : std::uint8_t { Error, Null, Keep };

struct WriteOptions {
  Format format = Format::Csv;

  // CSV.
  char delimiter = ',';
  bool include_header = true;
  std::vector<JoinValues> join_values;
  bool escape_formulas = false;

  // JSON.
  bool json_lines = false;
  bool pretty = false;
  bool preserve_nulls = false;
  NonFinite non_finite = NonFinite::Error;

  // Parquet and Arrow.
  std::string codec;  ///< By Arrow's name for it. Empty for none.
};

}  // namespace headrace

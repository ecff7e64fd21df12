// What an author can say about reading and writing files.
#pragma once

#include <any>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/span.h"
#include "column/date_pattern.h"
#include "column/type.h"

namespace headrace {

class Deserialiser;
class FileFormat;
class Serialiser;

/// The format of standard input, and of options that name no other.
const FileFormat& default_format();

/// A format, and the values of its own keys for one Source or Sink. Those are in a struct that only
/// the format knows.
class FormatOptions {
 public:
  FormatOptions(const FileFormat& format = default_format()) : format_(&format) {}

  const FileFormat& operator*() const { return *format_; }
  const FileFormat* operator->() const { return format_; }

  template <class Own>
  const Own& get() const {
    static const Own kDefaults;
    return own_.has_value() ? std::any_cast<const Own&>(own_) : kDefaults;
  }
  template <class Own>
  Own& edit() {
    return own_.has_value() ? std::any_cast<Own&>(own_) : own_.emplace<Own>();
  }

  /// Only for a format that `all_formats` lists.
  void serialise(Serialiser& out) const;
  void deserialise(Deserialiser& in);

 private:
  const FileFormat* format_;
  std::any own_;
};

inline constexpr int kMaxRecordLength = 1'000'000;

/// A column's place in a fixed-width record.
struct FixedField {
  enum class Truncation : std::uint8_t { Error, Warn, Silent };

  std::size_t start = 0;
  std::size_t width = 0;
  /// Whether the padding is on the left.
  bool is_right_justified = false;
  char pad = ' ';
  bool trims = true;
  Truncation truncation = Truncation::Error;

  std::size_t end() const { return start + width; }
};

struct ColumnSpec {
  Name name;
  /// Of each element, if the column is `multiple`. A decimal's declared scale is the type's.
  Type type;
  std::string source_name;  ///< Its name in the file, if that differs.
  /// Tried in turn, in place of the usual spellings of a date. An empty one last stands for those.
  std::vector<DatePattern> date_formats;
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
  /// What holds the column in all typed files that have it, as planning found them.
  std::optional<Type> stored;
  /// As in `StoredColumn`.
  std::string lacking = {};
  /// A file may lack it, whatever the job does with it.
  bool optional = false;
  /// In place of those of the ReadOptions.
  std::optional<std::vector<std::string>> null_values = {};
  /// Whether the name is no path, so that its dots open no objects in a JSON output.
  bool literal_name = false;
  /// If inference kept dates or times as text, the type that would read them.
  std::optional<Type> time_type = {};
  std::optional<FixedField> field = {};

  const std::string& name_in_file() const { return source_name.empty() ? name.text : source_name; }
  /// As CXL sees it.
  Type column_type() const;
};

/// Several values in one cell.
struct SplitValues {
  Name field;
  std::string delimiter = ";";
  std::string escape;
  bool json = false;
};

/// One row for each element of an array.
struct SplitToRows {
  Name field;
  bool keep_empty = true;
  /// Lifts an element's keys to the top, instead of keeping them under `field`.
  bool extract = true;
  std::string position_column;
};

enum class LineSeparator : std::uint8_t { Lf, CrLf, None };

enum class OnUnmapped : std::uint8_t { Carry, Drop, Reject };

struct ReadOptions {
  FormatOptions format;
  std::vector<ColumnSpec> columns;
  OnUnmapped on_unmapped = OnUnmapped::Carry;

  // The rest is applied by the code that formats share. Each offers those that it wants.

  /// A name that iconv knows, or empty.
  std::string encoding;
  bool has_header = true;
  /// Lines to pass over at the start, as an editor counts them: blank ones too, whatever quotes
  /// they hold.
  std::optional<std::uint64_t> skip_rows;
  /// The same at the end, from the last that is not blank.
  std::uint64_t skip_footer = 0;
  /// The keys or elements that lead to the records.
  std::vector<std::string> record_path;
  std::vector<SplitToRows> split_to_rows;
  std::vector<SplitValues> split_values;
  /// Unquoted cells that stand for a missing value in a nullable column.
  std::vector<std::string> null_values;
  std::optional<char> decimal_separator;
  std::string thousands_separator;

  char point() const { return decimal_separator.value_or('.'); }
};

struct WriteOptions {
  FormatOptions format;

  // As for reading, each text format offers those that it wants.

  /// A name that iconv takes as it is. Empty for UTF-8.
  std::string encoding = {};
  bool include_bom = false;
  LineSeparator line_separator = LineSeparator::Lf;

  std::string_view line_end() const {
    if (line_separator == LineSeparator::None) return {};
    return line_separator == LineSeparator::Lf ? "\n" : "\r\n";
  }
};

}  // namespace headrace

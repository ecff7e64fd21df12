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

enum class OnUnmapped : std::uint8_t { Carry, Drop, Reject };

struct ReadOptions {
  FormatOptions format;
  std::vector<ColumnSpec> columns;
  OnUnmapped on_unmapped = OnUnmapped::Carry;

  // The rest is applied by the code that all text formats share. Each offers those that it wants.

  /// A name that iconv knows, or empty.
  std::string encoding;
  std::vector<SplitValues> split_values;
  /// Unquoted cells that stand for a missing value in a nullable column.
  std::vector<std::string> null_values;
  std::optional<char> decimal_separator;
  std::string thousands_separator;

  char point() const { return decimal_separator.value_or('.'); }
};

struct WriteOptions {
  FormatOptions format;
};

}  // namespace headrace

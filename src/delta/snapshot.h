// One version of a Delta table, as its log gives it. The protocol is in PROTOCOL.md of
// github.com/delta-io/delta.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/diagnostic.h"
#include "delta/schema.h"
#include "storage/input_file.h"

namespace headrace::delta {

struct DataFile {
  /// Decoded. It is below the table's folder, unless it is absolute.
  std::string path;
  std::uint64_t size = 0;
  std::int64_t modified_millis = 0;
  /// The body of its `add` action.
  Value action;
};

struct Snapshot {
  /// The table's folder, with a final slash.
  std::string root;
  /// It is -1 if there is no table.
  std::int64_t version = -1;
  /// No version was asked for.
  bool is_latest = true;
  // The bodies of those two actions.
  Value protocol = {};
  Value metadata = {};
  TableSchema schema = {};
  /// The oldest first, and then by path.
  std::vector<DataFile> files = {};
  // The bodies of `remove` actions by decoded path, and of `txn` actions by application.
  std::map<std::string, Value> tombstones = {};
  std::map<std::string, Value> transactions = {};

  bool exists() const { return version >= 0; }
  /// A key of the table's configuration. Empty if it is not set.
  std::string_view setting(std::string_view key) const;
  bool is_on(std::string_view key) const { return lower_case(setting(key)) == "true"; }
  /// How long a file that has left the table is kept.
  std::int64_t retention_millis() const;
  /// Its folder, for messages.
  std::string shown() const;

  /// Raises if the file lies in another store.
  InputFile input_of(const DataFile& file) const;
  /// Raises if the log's text is no value of that partition column.
  Value partition_value(const DataFile& file, const TableColumn& column) const;
};

/// By default the latest version. Raises if that is not in the log, if the log is damaged, or if
/// reading needs a feature that Headrace lacks.
Snapshot load_snapshot(const std::string& root, std::optional<std::int64_t> version = {});

/// "cannot read the Delta table X: why".
Diagnostic unreadable_table(std::string_view root, std::string_view why);
Diagnostic missing_table(std::string_view root);

/// The path that the log's text stands for.
std::string decoded_path(std::string_view uri);

}  // namespace headrace::delta

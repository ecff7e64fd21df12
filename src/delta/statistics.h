// What the log says of the values in each data file.
#pragma once

#include <functional>

#include "delta/snapshot.h"
#include "format/file_format.h"

namespace headrace::delta {

/// The `stats` of an `add` action. The columns in `also` are there however many precede them.
std::string statistics_text(const Snapshot& table, const FileStatistics& file,
                            std::span<const Name> also);

class FileRanges {
 public:
  FileRanges(const Snapshot& table, const DataFile& file);

  std::optional<std::int64_t> rows() const;
  /// Writers cut and round their bounds, so this may be wider than the log says.
  ColumnRange of(const TableColumn& column) const;

 private:
  const Snapshot& table_;
  const DataFile& file_;
  Value statistics_;
};

}  // namespace headrace::delta

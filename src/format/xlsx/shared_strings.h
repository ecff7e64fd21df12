// The table of a workbook's texts, to which cells refer by number. It is parsed only as far as
// cells have asked, and what does not fit in memory goes to a scratch file.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "format/reader.h"
#include "format/xlsx/workbook.h"

namespace headrace::xlsx {

/// Thread-safe.
class SharedStrings {
 public:
  /// The request outlives it.
  SharedStrings(const Workbook& workbook, const InputFile& file, const ReadRequest& request);
  ~SharedStrings();

  /// Reads the rest of the table, for its checksum.
  void verify();

  /// Keeps the pages that one thread has used last.
  class Cursor {
   public:
    explicit Cursor(SharedStrings& table) : table_(table) {}
    /// Valid until the next call. Raises if the table has no such text.
    std::string_view text(std::uint64_t number);

   private:
    SharedStrings& table_;
    std::unordered_map<std::uint64_t, std::shared_ptr<const Buffer>> pages_;
    std::size_t bytes_ = 0;
  };

 private:
  class Table;
  std::shared_ptr<const Buffer> page(std::uint64_t number);
  [[noreturn]] void raise_lacks(std::uint64_t number) const;

  std::string file_name_;
  std::mutex mutex_;
  std::unique_ptr<Table> table_;  // Null if the workbook has none.
};

}  // namespace headrace::xlsx

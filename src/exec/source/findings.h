// What reading has shown about the input files. It lasts from one attempt at a plan to the next.
//
// Order is verified while rows stream on, so all that comes from a file is provisional until its
// end. A Source that meets an inversion ends the attempt; the rest is verified, and the run starts
// again, once, with the unsorted files sorted.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <vector>

#include "base/diagnostic.h"
#include "exec/source/order_check.h"
#include "format/file_selection.h"

namespace headrace {

class Run;
class MemoryTable;
struct Plan;
struct Read;

/// Whether rows that a Source has given out may turn out not to count.
bool has_provisional_rows(const Plan& plan);
/// Whether a file may turn out to need sorting, and make the run start again.
bool may_repair_order(const Plan& plan);

struct FileFindings {
  FileOrder order;
  /// Whether the file is out of order, and so is sorted as it is read. Set only between attempts.
  bool repaired = false;
  std::atomic<std::uint64_t> rows = 0;
  std::atomic<std::uint64_t> failed_rows = 0;
  /// The most that an earlier read of it took. Each read may skip other rows.
  std::uint64_t earlier_rows = 0;
  /// All that a pipe gave, if the run may need it twice.
  std::shared_ptr<const ReadFile> copy;
  /// The same for a table that can be read only once.
  std::shared_ptr<const MemoryTable> table_copy;
  std::exception_ptr copy_failure;
  /// As `FileReader::undeclared_names`, for a pipe, which cannot be asked again.
  std::vector<std::string> undeclared_names;
};

/// Thread-safe. Files are numbered as in `Plan::files`.
class SourceFindings {
 public:
  explicit SourceFindings(const Plan& plan);

  /// Called when an attempt has failed: verifies the order of every file that is not verified yet.
  /// Returns whether a file has newly been found to need repair, in which case the failure counts
  /// for nothing and the run starts again. Raises E366 where repair is not allowed.
  bool finish_verifying(Run& run);

  /// As `finish_verifying`, for a caller that has had the files verified elsewhere.
  bool plan_repairs();
  bool has_repairs() const;
  /// For when an attempt has read every file to its end. Later ones then check no order.
  void mark_verified() { is_verified_ = true; }
  bool is_verified() const { return is_verified_; }
  /// W307 for each repaired file.
  std::vector<Diagnostic> repairs() const;

  /// For a file that has been read to its end: its rows, and how many of them had a type failure.
  std::uint64_t rows(std::size_t file) const {
    return std::max(files_[file].rows.load(), files_[file].earlier_rows);
  }
  std::uint64_t failed_rows(std::size_t file) const { return files_[file].failed_rows; }

  /// The Sources whose reading has ended with a sample, and not with their files.
  const std::vector<std::size_t>& cut_sources() const { return cut_sources_; }

  // For Sources.

  /// Only between stages.
  void note_cut(std::size_t source);
  FileFindings& file(std::size_t file) { return files_[file]; }
  /// What to open. One thread at a time may ask for a file.
  InputFile input(Run& run, std::size_t file);
  /// The same for a Source in memory.
  const MemoryTable& table(Run& run, const Read& read);

 private:
  const Plan& plan_;
  std::vector<FileFindings> files_;
  std::vector<std::size_t> cut_sources_;
  bool is_verified_ = false;
};

}  // namespace headrace

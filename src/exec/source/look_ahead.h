// Reading ahead in a Source, for a cell that settles how another is to be read.
//
// The first cell that shows a convention decides, so every thread, attempt and task comes to the
// same answer. A later cell that contradicts it is met by the scan itself, and ends the run.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "format/reader.h"

namespace headrace {

class Run;
struct Read;

class LookAhead final : public Conventions {
 public:
  /// A scan that `skips_rows` might not meet a contradiction, so then all rows are looked at.
  LookAhead(Run& run, const Read& read, bool skips_rows);

  /// Opens one of `Plan::files` for the scan, and keeps as much of a pipe as looking ahead needs.
  std::unique_ptr<FileReader> open(std::size_t file, const ReadRequest& request,
                                   const SplitRequest& part);

  /// After the Read's columns come the files' own columns for `Read::checked_keys`.
  DateOrder date_order(std::size_t column) override;
  bool has_decimal_point(const std::string& file_name) override;

 private:
  /// A file, a table's part, the copy of a pipe, or a pipe of which only the start was kept.
  struct Input {
    std::size_t file = 0;
    InputFile named;
    std::shared_ptr<const std::string> head = {};
    /// What follows the head, unless the pipe ended there.
    std::shared_ptr<const ReadFile> rest = {};
  };
  /// Takes a block, and returns whether to go on.
  using OnBlock = std::function<bool(RowBlock&)>;
  using Columns = std::vector<std::size_t>;

  const Input& input(std::size_t file);
  void read_head(Input& input) const;
  bool head_leaves_doubt(const Input& input) const;
  void copy_whole(Input& input) const;
  void for_each_block(const Input& input, const Columns& columns, Conventions* conventions,
                      const OnBlock& on_block) const;
  bool find_order(const Input& input, std::size_t column, bool to_end, DateOrder& order) const;
  bool find_point(const Input& input) const;

  Run& run_;
  const Read& read_;
  bool skips_rows_;
  /// The columns whose cells may need each convention.
  Columns dates_;
  Columns numbers_;

  std::mutex mutex_;
  std::map<std::size_t, Input> inputs_;
  std::map<std::string, std::size_t> opened_;
  std::map<std::string, bool> points_;
  /// For each column. An order is written under the mutex, before its flag is set.
  std::vector<DateOrder> orders_;
  std::vector<std::atomic<bool>> has_order_;
};

/// Whether the Read's table stores as text some dates that may need looking ahead.
bool may_look_ahead_in_table(const Read& read);

}  // namespace headrace

#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>

#include "exec/sink/group_tracker.h"
#include "exec/sink/output_file.h"
#include "plan/steps/write.h"

namespace headrace {

class Run;

/// One file of a Sink, or one series of parts. Calls never overlap, and come in row sequence.
class Destination {
 public:
  Destination(Run& run, const Write& write, std::string path, std::shared_ptr<Writer> writer);

  Writer& writer() const { return *writer_; }
  const std::shared_ptr<Writer>& shared_writer() const { return writer_; }
  bool is_unused() const { return files_.empty(); }
  bool has_rows() const { return !files_.empty() && files_.front().rows() > 0; }

  /// The file that takes the next rows. It is staged if there is none.
  OutputFile& current();
  /// Adds the rows to the end, and writes all but the extent that it returns. Where a part ends
  /// depends on the rows alone, never on how they were cut into buffers.
  Extent append(RowBuffer& rows, std::span<const KeyChanges> changes);
  /// Gives up its file handle for now.
  void set_aside();

  /// Ends the last file, and returns all of them, to be closed.
  std::deque<OutputFile>& end();

 private:
  void append_to_parts(RowBuffer& rows, std::span<const KeyChanges> changes);
  std::size_t end_of_room(const OutputFile& part, const RowBuffer& rows, std::size_t first) const;

  Run& run_;
  const Write& write_;
  std::string path_;
  std::shared_ptr<Writer> writer_;
  std::optional<PartNames> part_names_;
  std::optional<GroupTracker> groups_;
  std::deque<OutputFile> files_;
  bool has_current_ = false;
};

}  // namespace headrace

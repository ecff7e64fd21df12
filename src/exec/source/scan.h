#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "exec/operator.h"
#include "exec/source/block_decoder.h"
#include "exec/source/look_ahead.h"
#include "exec/source/open_queue.h"
#include "exec/source/order_check.h"
#include "exec/source/split.h"
#include "format/reader.h"

namespace headrace {

class Run;

/// One pass over files of a Read step. What it learns of them goes to the run's SourceFindings.
class Scan {
 public:
  enum class Purpose : std::uint8_t {
    Deliver,
    /// Gives out no rows and raises no failure of a file's: it only checks each file's order, as
    /// far as the file can be read.
    Verify,
  };

  Scan(Run& run, const Step& step, Purpose purpose);

  /// A sample is counted over all calls.
  void read(std::span<Split> splits, Outlet& outlet);
  /// Once all files are read: tallies the declared keys that JSON records had, for W540.
  void report_keys() const;

 private:
  struct PiecePlace {
    std::size_t file;
    std::size_t index;
  };

  struct OpenSplit;

  Claim next_work();
  std::unique_ptr<FilePiece> next_piece();
  std::shared_ptr<OpenSplit> open(Split& split);
  void start_next_split();
  bool verifies(std::size_t file) const;
  void read_piece(FilePiece& piece, PiecePlace place, Worker& worker, Receiver& out);
  void read_blocks(FilePiece& piece, std::size_t file, OrderSummary& order, Worker& worker,
                   Receiver& out);
  void reject(DecodedBlock& block, Worker& worker) const;

  Run& run_;
  const Step& step_;
  const Read& read_;
  Purpose purpose_;
  std::deque<KeyTest> key_tests_;
  BlockDecoder decoder_;
  LookAhead look_ahead_;
  ReadRequest request_;
  std::optional<std::uint64_t> sample_left_;

  std::optional<OpenQueue<OpenSplit>> unread_;
  std::shared_ptr<OpenSplit> current_;
  PiecePlace next_{};
  std::vector<std::atomic<bool>> found_keys_;
  std::atomic<std::size_t> unfinished_pieces_ = 0;
};

/// Those of the run's task that belong to the step.
std::span<Split> splits_of(const Run& run, const Read& read);

/// Reads again each file of the step whose order is not settled.
void verify_order(Run& run, const Step& step);

/// E366, or W307 if the file is repaired.
Diagnostic unsorted_file(const Plan& plan, const Step& step, std::size_t file,
                         const Inversion& inversion);

}  // namespace headrace

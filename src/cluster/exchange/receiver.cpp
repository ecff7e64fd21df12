#include <algorithm>
#include <deque>
#include <ranges>

#include "cluster/exchange/exchange_operators.h"
#include "exec/run.h"
#include "exec/worker.h"

namespace headrace::cluster {
namespace {

using Route = Exchange::Route;

class SliceReceiver final : public Operator {
 public:
  SliceReceiver(Run& run, const Exchange& transfer, Slice slice,
                std::span<const ExchangeFile> senders, const Renumbering& renumbering)
      : run_(run),
        transfer_(transfer),
        slice_(std::move(slice)),
        senders_(senders),
        renumbering_(renumbering) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& /*worker*/,
                                     Receiver& /*next*/) override {
    fail_check("a receiver has no input", __FILE_NAME__, __LINE__);
  }

  void finish(Outlet& outlet) override {
    outlet.drain([this]() -> PieceWork {
      while (unread_.empty()) {
        if (next_sender_ == senders_.size()) return {};
        open(next_sender_++);
      }
      std::vector<Portion> piece;
      for (std::size_t rows = 0; !unread_.empty() && rows < run_.batch_rows();
           unread_.pop_front()) {
        rows += piece.emplace_back(unread_.front()).block.rows;
      }
      return [this, file = file_, piece = std::move(piece)](Worker& /*worker*/, Receiver& out) {
        std::uint64_t given = 0;
        for (const Portion& portion : piece) give(file->read(portion.block), portion, given, out);
      };
    });
  }

 private:
  /// A block that has some rows of the slice.
  struct Portion {
    Block block;
    std::size_t sender = 0;
    /// The place of its first row in its sender's rows, and in those of all senders.
    std::uint64_t row = 0;
    std::uint64_t overall_row = 0;
  };

  void open(std::size_t sender) {
    const ExchangeFile& file = senders_[sender];
    const std::uint64_t rows_before = std::exchange(rows_before_, rows_before_ + file.rows);
    if (transfer_.route == Route::Hash) {
      file_ = std::make_shared<const ExchangeFileReader>(file);
      for (std::size_t index = slice_.first; index < slice_.end; ++index) {
        for (const Block block : file_->partition(index).blocks) unread_.push_back({block});
      }
      return;
    }
    if (rows_before >= slice_.end || rows_before_ <= slice_.first) return;

    file_ = std::make_shared<const ExchangeFileReader>(file);
    const auto [blocks, keys] = file_->partition(0);
    std::uint64_t end = 0;
    for (Row i = 0; i < blocks.size(); ++i) {
      const std::uint64_t row = std::exchange(end, end + blocks[i].rows);
      if (rows_before + row >= slice_.end) return;
      if (slice_.high && !precedes(keys, i, sender, row, *slice_.high)) return;
      if (rows_before + end <= slice_.first) continue;
      if (slice_.low && i + 1 < blocks.size() && precedes(keys, i + 1, sender, end, *slice_.low))
        continue;
      unread_.push_back({blocks[i], sender, row, rows_before + row});
    }
  }

  /// `place` is that of the row among its sender's.
  bool precedes(const Batch& keys, Row row, std::size_t sender, std::uint64_t place,
                const Bound& bound) const {
    const std::weak_ordering order = compare_rows(keys, row, bound.key, 0, transfer_.order);
    if (std::is_neq(order) || transfer_.keeps_ties) return std::is_lt(order);
    return std::pair(sender, place) < std::pair(bound.sender, bound.row);
  }

  /// How many rows of a block come before one end of the slice.
  std::size_t rows_before(const Batch& rows, const Portion& portion, std::uint64_t overall_row,
                          const std::optional<Bound>& bound) const {
    if (!bound)
      return std::min(rows.size(),
                      std::max(overall_row, portion.overall_row) - portion.overall_row);
    const auto all = std::views::iota(Row{0}, static_cast<Row>(rows.size()));
    return std::ranges::partition_point(all,
                                        [&](Row row) {
                                          return precedes(rows, row, portion.sender,
                                                          portion.row + row, *bound);
                                        }) -
           all.begin();
  }

  void give(Batch rows, const Portion& portion, std::uint64_t& given, Receiver& out) const {
    std::size_t first = 0;
    std::size_t end = rows.size();
    if (transfer_.route != Route::Hash) {
      first = rows_before(rows, portion, slice_.first, slice_.low);
      end = rows_before(rows, portion, slice_.end, slice_.high);
    }
    renumbering_.apply(rows, run_.plan().columns);
    for (; first < end; first += run_.batch_rows()) {
      const std::size_t count = std::min(end - first, run_.batch_rows());
      Batch batch = count == rows.size() ? rows : rows.slice(first, count);
      batch.set_ordinals(std::exchange(given, given + count));
      out.push(std::move(batch));
    }
  }

  Run& run_;
  const Exchange& transfer_;
  Slice slice_;
  std::span<const ExchangeFile> senders_;
  const Renumbering& renumbering_;

  std::size_t next_sender_ = 0;
  std::uint64_t rows_before_ = 0;
  std::shared_ptr<const ExchangeFileReader> file_;
  std::deque<Portion> unread_;
};

}  // namespace

std::unique_ptr<Operator> make_receiver(Run& run, const Exchange& transfer, Slice slice,
                                        std::span<const ExchangeFile> senders,
                                        const Renumbering& renumbering) {
  return std::make_unique<SliceReceiver>(run, transfer, std::move(slice), senders, renumbering);
}

}  // namespace headrace::cluster

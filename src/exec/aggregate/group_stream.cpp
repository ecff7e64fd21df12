#include "exec/aggregate/group_stream.h"

#include <algorithm>
#include <utility>

#include "exec/hash/key_table.h"

namespace headrace {
namespace {

/// A piece that comes to hold more than this waits for its turn early.
constexpr std::size_t kMaxPieceGroups = 16384;
constexpr std::size_t kMaxPieceBytes = std::size_t{2} << 20;

/// Adds group `from` of `source` to the only group of `target`.
void merge_one(const Totals& source, std::size_t from, Totals& target) {
  constexpr Row kOnly = 0;
  Batch saved(1);
  source.save(from, saved);
  target.grow(1);
  target.merge(saved, {&kOnly, 1});
}

}  // namespace

/// The groups of the piece in hand.
class GroupStream::PieceGroups final : public Consumer {
 public:
  PieceGroups(GroupStream& stream, Worker& worker, Receiver& next)
      : stream_(stream),
        worker_(worker),
        next_(next),
        totals_(stream.grouping_.make_totals()),
        closed_{{}, stream.grouping_.make_totals()} {}

  void push(Batch batch) override {
    if (reads_rows() || stream_.grouping_.input() == Content::States)
      stream_.grouping_.prepare(batch, numbering_, worker_);
    in_slices(std::move(batch), stream_.grouping_.most_rows(),
              [this](Batch rows) { total(std::move(rows)); });
  }

  void end_piece() override {
    stitch(true);
    given_ = 0;
  }

 private:
  bool reads_rows() const { return stream_.options_.input == Content::Rows; }

  void total(Batch batch) {
    const std::vector<Row> ends = run_ends(batch);
    const bool continues =
        !keys_.empty() && stream_.same_key(keys_.back(), keys_.back().size() - 1, batch);
    const std::size_t first = totals_.size() - (continues ? 1 : 0);
    totals_.grow(first + ends.size());
    add(batch, first, ends);

    std::vector<Row> starts(continues ? 0 : 1, 0);
    starts.insert(starts.end(), ends.begin(), ends.end() - 1);
    if (!starts.empty()) note_groups(std::move(batch), std::move(starts));
    if (totals_.size() > kMaxPieceGroups || totals_.bytes() > kMaxPieceBytes) stitch(false);
  }

  std::vector<Row> run_ends(const Batch& batch) {
    const auto size = static_cast<Row>(batch.size());
    if (stream_.options_.keys.empty()) return {size};
    changes_.resize(size);
    mark_key_changes(batch.columns(stream_.options_.keys), changes_);
    std::vector<Row> ends(size);
    const std::uint8_t* const changes = changes_.data();
    std::size_t count = 0;
    for (Row row = 1; row < size; ++row) {
      ends[count] = row;
      count += changes[row];
    }
    ends[count] = size;
    ends.resize(count + 1);
    return ends;
  }

  void add(const Batch& batch, std::size_t first, Rows ends) {
    if (reads_rows()) return totals_.add_runs(batch, first, ends);
    std::vector<Row> groups;
    groups.reserve(batch.size());
    for (const Row end : ends) groups.resize(end, static_cast<Row>(first++));
    totals_.merge(batch, groups);
  }

  void note_groups(Batch batch, std::vector<Row> starts) {
    if (ordinals_.empty()) first_ordinal_ = batch.ordinal(starts.front());
    for (const Row row : starts) {
      ordinals_.push_back(static_cast<Row>(batch.ordinal(row) - first_ordinal_));
    }
    batch.keep(stream_.key_set_);
    // Earlier keys must not pin their batches, of which a piece can have many.
    if (!keys_.empty()) keys_.back() = keys_.back().compacted();
    keys_.push_back(batch.select(std::move(starts)));
  }

  /// Joins these groups to those before them, and gives out all that are complete.
  void stitch(bool piece_ends) {
    const std::size_t count = totals_.size();
    Batch keys;
    if (count > 0) keys = keys_.size() == 1 ? std::move(keys_.front()) : concat(keys_);

    stream_.turnstile_.enter(worker_);
    Group& open = stream_.open_;
    if (count > 0 && !open.key && stream_.options_.seams != nullptr)
      open.key = keys.slice(0, 1).compacted();
    const bool continues = count > 0 && open.key && stream_.same_key(*open.key, 0, keys);
    const std::size_t first = continues ? 1 : 0;
    if (continues) merge_one(totals_, 0, open.totals);
    if (first < count) {
      std::swap(open, closed_);
      if (stream_.options_.seams != nullptr && std::exchange(stream_.open_is_first_, false))
        stream_.set_aside(closed_, true);
      open.key = keys.slice(count - 1, 1).compacted();
      merge_one(totals_, count - 1, open.totals);
    }
    if (piece_ends) stream_.turnstile_.leave(worker_);

    if (closed_.key) give_out(*std::exchange(closed_.key, {}), closed_.totals, 0, first);
    if (first + 1 < count) {
      for (const RowRange range : totals_.batches({first, count - 1 - first}, worker_.run())) {
        give_out(keys.slice(range.first, range.count), totals_, range.first, range.first + 1);
      }
    }
    closed_.totals.clear();
    totals_.clear();
    keys_.clear();
    ordinals_.clear();
  }

  /// A group takes the ordinal of the row that closes it: the first of the next group, which is
  /// `next_group` here. So failures keep one sequence wherever the pieces are cut.
  void give_out(const Batch& keys, Totals& totals, std::size_t first, std::size_t next_group) {
    Batch placed;
    placed.set_ordinals(first_ordinal_);
    const auto closing = ordinals_.begin() + next_group;
    placed = placed.select({closing, closing + keys.size()});
    // Merged states have no rows to go by.
    if (!reads_rows()) placed.set_ordinals(std::exchange(given_, given_ + keys.size()));
    for (const ColumnId id : stream_.options_.keys) placed.set(id, keys[id]);
    stream_.give_out(std::move(placed), totals, first, worker_, next_);
  }

  GroupStream& stream_;
  Worker& worker_;
  Receiver& next_;
  Numbering numbering_;
  std::vector<std::uint8_t> changes_;

  Totals totals_;
  std::vector<Batch> keys_;
  std::uint64_t first_ordinal_ = 0;
  std::vector<Row> ordinals_;  // Of each group's first row, from `first_ordinal_`.
  std::uint64_t given_ = 0;
  /// The group that was open before this piece, finished outside the turnstile.
  Group closed_;
};

GroupStream::GroupStream(Grouping& grouping, Options options)
    : grouping_(grouping),
      options_(std::move(options)),
      key_set_(options_.keys),
      open_{{}, grouping.make_totals()} {
  for (const ColumnId key : options_.keys) comparison_.push_back({key});
}

std::unique_ptr<Consumer> GroupStream::consumer(std::size_t /*input*/, Worker& worker,
                                                Receiver& next) {
  return std::make_unique<PieceGroups>(*this, worker, next);
}

void GroupStream::finish(Outlet& outlet) {
  if (!open_.key) return;
  if (options_.seams != nullptr) return set_aside(open_, open_is_first_);
  outlet.drain(numbered_pieces(1, [&](std::size_t /*index*/, Worker& worker, Receiver& next) {
    give_out(*std::exchange(open_.key, {}), open_.totals, 0, worker, next);
  }));
}

void GroupStream::set_aside(Group& group, bool is_first) const {
  Batch& states = (*options_.seams)[is_first ? 0 : 1] = *std::exchange(group.key, {});
  group.totals.save(0, states);
}

bool GroupStream::same_key(const Batch& a, std::size_t a_row, const Batch& b) const {
  return std::is_eq(compare_rows(a, static_cast<Row>(a_row), b, 0, comparison_));
}

void GroupStream::give_out(Batch keys, Totals& totals, std::size_t first, Worker& worker,
                           Receiver& next) const {
  if (!options_.saves) {
    return grouping_.give_out(grouping_.finish(std::move(keys), totals, first), worker, next);
  }
  totals.save(first, keys);
  next.push(std::move(keys));
}

}  // namespace headrace

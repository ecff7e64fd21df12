#include "exec/join/merged_join.h"

#include <algorithm>
#include <ranges>

#include "exec/run.h"
#include "exec/worker.h"

namespace headrace {

Batch merge_keys(const SideKeys& keys) {
  Batch columns(keys.values.front().size());
  for (std::uint32_t i = 0; i < keys.values.size(); ++i) columns.set(ColumnId{i}, keys.values[i]);
  return columns;
}

Batch end_keys(const SideKeys& keys) {
  const Batch all = merge_keys(keys);
  return all.select({0, static_cast<Row>(all.size() - 1)}).compacted();
}

class MergedJoin::DriverConsumer final : public Consumer {
 public:
  DriverConsumer(MergedJoin& join, Worker& worker, Receiver& next)
      : join_(join), worker_(worker), next_(next) {}

  void push(Batch batch) override {
    const SideKeys sides = join_.shape_.evaluate_keys(batch, JoinSide::Driver);
    const Batch keys = merge_keys(sides);
    // The others need no build row, and their nulls may sort otherwise than the build side's.
    const std::vector<Row> keyed = rows_outside(sides.excluded, batch.size());
    for (Row first = 0, next = 0; first < batch.size();) {
      if (next < keyed.size()) {
        const Reach least = join_.reach_of(keys, keyed[next]);
        const auto fits = [&](Row row) {
          const Reach reach = join_.reach_of(keys, row);
          return reach.end <= least.end ||
                 join_.bytes_of({least.first, reach.end}) <= join_.max_bytes_;
        };
        const auto rest = std::span(keyed).subspan(next + 1);
        next += 1 + (fits(keyed.back()) ? rest.size()
                                        : std::ranges::partition_point(rest, fits) - rest.begin());
        // Rows that are out of order end the attempt soon, but must not upset this one.
        const Reach last = join_.reach_of(keys, keyed[next - 1]);
        cover({least.first, fits(keyed[next - 1]) ? std::max(least.end, last.end) : least.end});
      } else if (!table_) {
        cover({});
      }
      const Row end = next < keyed.size() ? keyed[next] : static_cast<Row>(batch.size());
      const Batch rows = end - first == batch.size() ? batch : batch.slice(first, end - first);
      Probe(join_.shape_, *table_, rows, worker_, next_).run();
      first = end;
    }
  }

  void end_stage() override { drop_table(); }

 private:
  void cover(Reach reach) {
    if (table_ && held_.first <= reach.first && reach.end <= held_.end) return;
    worker_.check_cancelled();
    drop_table();
    table_ = join_.load(held_ = reach);
  }

  void drop_table() {
    if (table_) join_.keep_pairings(*table_, held_);
    table_.reset();
  }

  MergedJoin& join_;
  Worker& worker_;
  Receiver& next_;
  std::unique_ptr<BuildTable> table_;
  Reach held_;
};

MergedJoin::MergedJoin(Run& run, const JoinShape& shape, BatchStore& store,
                       std::vector<SortedPart> parts, MergeOrder order)
    : run_(run),
      shape_(shape),
      store_(store),
      parts_(std::move(parts)),
      order_(std::move(order)),
      max_bytes_(std::min(run.memory(shape.step).limit() / 2 / run.threads(), 2 * kMegabyte)) {
  for (const SortedPart& part : parts_) {
    bytes_before_.push_back(bytes_before_.back() +
                            shape.table_bytes(part.ticket.rows, part.ticket.bytes));
    if (keeps_unpaired_build(shape.join.kind)) paired_.emplace_back(part.ticket.rows);
  }
}

bool MergedJoin::has_short_runs() const {
  const std::size_t room = run_.memory(shape_.step).limit() / run_.threads();
  return std::ranges::all_of(parts_, [&](const SortedPart& part) {
    const Reach reach = reach_of(part.ends, 1);
    return reach.end - reach.first <= 2 || bytes_of(reach) <= room;
  });
}

MergedJoin::Reach MergedJoin::reach_of(const Batch& keys, Row row) const {
  const auto count_while = [&](Row end, bool (*holds)(std::partial_ordering)) -> std::size_t {
    const auto is_passed = [&](const SortedPart& part) {
      return holds(compare_rows(part.ends, end, keys, row, order_));
    };
    return std::ranges::partition_point(parts_, is_passed) - parts_.begin();
  };
  Reach reach{count_while(1, [](std::partial_ordering order) { return order < 0; }),
              count_while(0, [](std::partial_ordering order) { return order <= 0; })};
  // The closest row may be the neighbour on either side.
  if (shape_.join.as_of)
    reach = {reach.first - std::min(reach.first, 1UZ), std::min(reach.end + 1, parts_.size())};
  return {reach.first, std::max(reach.first, reach.end)};
}

std::unique_ptr<BuildTable> MergedJoin::load(Reach reach) const {
  std::vector<Batch> batches;
  for (std::size_t i = reach.first; i < reach.end; ++i)
    batches.push_back(store_.get(parts_[i].ticket));
  return std::make_unique<BuildTable>(run_, shape_, std::move(batches), /*between_stages=*/false);
}

void MergedJoin::keep_pairings(const BuildTable& table, Reach reach) {
  if (paired_.empty()) return;
  const std::scoped_lock lock(mutex_);
  Row row = 0;
  for (std::vector<bool>& part : std::span(paired_).first(reach.end).subspan(reach.first)) {
    for (auto&& is_paired : part) is_paired = table.is_paired(row++) || is_paired;
  }
}

std::unique_ptr<Consumer> MergedJoin::driver_consumer(Worker& worker, Receiver& next) {
  return std::make_unique<DriverConsumer>(*this, worker, next);
}

void MergedJoin::give_unpaired(std::size_t part, Receiver& next) const {
  if (!std::ranges::contains(paired_[part], false)) return;
  const std::unique_ptr<BuildTable> table = load({part, part + 1});
  for (Row row = 0; row < paired_[part].size(); ++row) {
    if (paired_[part][row]) table->mark_paired(row);
  }
  for (std::size_t batch = 0; batch < table->batches(); ++batch) table->give_unpaired(batch, next);
}

}  // namespace headrace

#include "exec/join/spilled_as_of.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

#include "exec/join/merged_join.h"
#include "exec/operators.h"
#include "exec/run.h"
#include "exec/sort/sorter.h"
#include "exec/worker.h"

namespace headrace {
namespace {

/// While rows are sorted they have their keys as columns, under ids that no plan reaches.
ColumnId sorting_id(std::size_t key) {
  return ColumnId{~std::uint32_t{0} - 64 - static_cast<std::uint32_t>(key)};
}

std::vector<SortKey> sorting_order(const JoinShape& shape) {
  std::vector<SortKey> order;
  order.reserve(shape.keys.size());
  for (std::size_t key = 0; key < shape.keys.size(); ++key) order.push_back({sorting_id(key)});
  return order;
}

/// Sorts one side by its keys into `out`. Equal build rows come with the one first that can match.
void sort_side(Run& run, const JoinShape& shape, BatchStore& store, const Tickets& rows,
               JoinSide side, std::size_t memory, Outlet& out) {
  MemoryAccount account(memory, run.options().force_spill);
  const bool reverses =
      side == JoinSide::Build && shape.join.as_of->direction != AsOfDirection::Forward;
  const std::unique_ptr<Operator> sorter = make_sorter(run, account, {sorting_order(shape)});
  run.outlet_into(*sorter)->drain(
      numbered_pieces(rows.size(), [&](std::size_t i, Worker& /*worker*/, Receiver& next) {
        Batch batch = store.take(rows[reverses ? rows.size() - 1 - i : i]);
        if (reverses) {
          std::vector<Row> backwards(batch.size());
          std::iota(backwards.rbegin(), backwards.rend(), Row{0});
          batch = batch.select(std::move(backwards));
        }
        const SideKeys keys = shape.evaluate_keys(batch, side);
        for (std::size_t key = 0; key < keys.values.size(); ++key)
          batch.set(sorting_id(key), keys.values[key]);
        next.push(std::move(batch));
      }));
  sorter->end_input(0);
  sorter->finish(out);
}

void drop_sorting_keys(const JoinShape& shape, Batch& batch) {
  for (std::size_t key = 0; key < shape.keys.size(); ++key) batch.erase(sorting_id(key));
}

std::vector<SortedPart> sorted_build_rows(Run& run, const JoinShape& shape, BatchStore& store,
                                          const Tickets& build, std::size_t memory) {
  std::mutex mutex;
  std::map<std::int64_t, SortedPart> parts;
  const auto keeper = stateless_operator([&](std::size_t /*input*/, Worker& worker,
                                             Receiver& /*next*/) {
    return for_each_batch([&, numbering = Numbering()](Batch batch) mutable {
      drop_sorting_keys(shape, batch);
      SortedPart part{store.spill(batch), end_keys(shape.evaluate_keys(batch, JoinSide::Build))};
      const std::scoped_lock lock(mutex);
      parts.emplace(numbering.take(worker, 1), std::move(part));
    });
  });
  const std::unique_ptr<Outlet> to_keeper = run.outlet_into(*keeper);
  const std::unique_ptr<Operator> distinct =
      make_grouped_distinct(column_ids(sorting_order(shape)));
  sort_side(run, shape, store, build, JoinSide::Build, memory,
            *run.outlet_through(*distinct, 0, *to_keeper));
  return std::ranges::to<std::vector>(std::views::values(parts));
}

}  // namespace

void join_as_of_by_sorting(Run& run, const JoinShape& shape, BatchStore& store,
                           const Tickets& build, const Tickets& driver, std::size_t memory,
                           Outlet& pairs) {
  MergeOrder order;
  for (std::uint32_t key = 0; key < shape.keys.size(); ++key) order.push_back({ColumnId{key}});
  MergedJoin merged(run, shape, store, sorted_build_rows(run, shape, store, build, memory), order);
  const auto prober =
      stateless_operator([&](std::size_t /*input*/, Worker& worker, Receiver& next) {
        return for_each_batch([&shape, probe = merged.driver_consumer(worker, next)](Batch batch) {
          drop_sorting_keys(shape, batch);
          probe->push(std::move(batch));
        });
      });
  sort_side(run, shape, store, driver, JoinSide::Driver, memory / 2,
            *run.outlet_through(*prober, 0, pairs));
}

}  // namespace headrace

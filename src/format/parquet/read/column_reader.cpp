// Lists, structs and maps are put together from the levels of their leaves.
#include "format/parquet/read/column_reader.h"

#include <algorithm>
#include <deque>

#include "base/strings.h"
#include "column/nested.h"

namespace headrace::parquet {
namespace {

class FlatReader final : public ColumnReader {
 public:
  explicit FlatReader(ColumnChunk& chunk) : cursor_(chunk) {}

  Encoded read(RowSpan rows, const Rows* picks, Workspace& work, RowFailures& failures) override {
    return cursor_.read_flat(rows, picks, work, failures);
  }

 private:
  LeafCursor cursor_;
};

/// The values of a nested node, before they have children.
struct Slots {
  std::vector<ChildRows> ranges;
  std::vector<std::uint8_t> nulls;
  Row children = 0;
};

Slots find_slots(const Node& node, const Levels& levels) {
  const std::size_t entries = levels.definition.size();
  const Level* const definitions = levels.definition.data();
  const Level* const repetitions = levels.repetition.empty() ? nullptr : levels.repetition.data();
  const Level repetition = node.repetition;
  const Level child_repetition = repetition + (node.type.is_struct ? 0 : 1);
  const Level slot = node.slot;
  const Level present = node.present;
  const Level filled = node.filled;
  Slots slots{std::vector<ChildRows>(entries + 1), std::vector<std::uint8_t>(entries + 1)};
  ChildRows* __restrict const ranges = slots.ranges.data();
  std::uint8_t* __restrict const nulls = slots.nulls.data();
  std::size_t size = 0;
  Row children = 0;
  // Always store, and advance at a start: no branch to mispredict.
  for (std::size_t entry = 0; entry < entries; ++entry) {
    const Level definition = definitions[entry];
    const Level repeats = repetitions != nullptr ? repetitions[entry] : 0;
    ranges[size].first = children;
    nulls[size] = definition < present ? 1 : 0;
    size +=
        static_cast<unsigned>(repeats <= repetition) & static_cast<unsigned>(definition >= slot);
    children += static_cast<unsigned>(repeats <= child_repetition) &
                static_cast<unsigned>(definition >= filled);
  }
  ranges[size].first = children;
  for (std::size_t i = 0; i < size; ++i) ranges[i].count = ranges[i + 1].first - ranges[i].first;
  need(ranges[0].first == 0, "its levels go on with a list that has not begun");
  slots.ranges.resize(size);
  slots.nulls.resize(size);
  slots.children = children;
  return slots;
}

class NestedReader final : public ColumnReader {
 public:
  NestedReader(const Node& column, std::span<const std::unique_ptr<ColumnChunk>> chunks)
      : column_(column) {
    for (const std::unique_ptr<ColumnChunk>& chunk : chunks) cursors_.emplace_back(*chunk);
  }

  Encoded read(RowSpan rows, const Rows* picks, Workspace& work, RowFailures& failures) override {
    Levels levels;
    RowFailures of_run;
    Column run = assemble(column_, span_of_picks(rows, picks), levels, work, of_run);
    return pick_from_span(std::move(run), std::move(of_run), picks, failures);
  }

 private:
  LeafCursor& last_cursor(const Node& node) {
    return cursors_[node.first_leaf + node.leaf_count - 1 - column_.first_leaf];
  }

  /// Leaves `levels` as those of the node's last leaf.
  Column assemble(const Node& node, RowSpan rows, Levels& levels, Workspace& work,
                  RowFailures& failures) {
    if (node.children.empty()) return last_cursor(node).read_nested(rows, levels, work, failures);
    std::vector<Column> children;
    children.reserve(node.children.size());
    RowFailures of_children;
    for (const Node& child : node.children)
      children.push_back(assemble(child, rows, levels, work, of_children));
    work.allowance.spend(levels.definition.size() * sizeof(ChildRows));
    const Slots slots = at_place(
        [&] { return formatted("in {}: ", last_cursor(node).chunk().name()); },
        [&] {
          Slots found = find_slots(node, levels);
          for (const Column& child : children)
            need(child.size() == found.children, "its levels do not agree with its siblings'");
          return found;
        });
    Column column = Column::nested(node.type, slots.ranges.size(), std::move(children));
    std::ranges::copy(slots.ranges, column.mutable_values<ChildRows>().begin());
    if (column.size() > 0 && std::memchr(slots.nulls.data(), 1, column.size()) != nullptr)
      std::ranges::copy(slots.nulls, column.mutable_null_mask());
    if (node.type.is_struct || node.type.length > 0) check_sizes(node, column);

    for (RowFailure& failure : of_children.all()) {
      const auto after = std::ranges::upper_bound(slots.ranges, failure.row, {}, &ChildRows::first);
      failure.row = static_cast<Row>(after - slots.ranges.begin() - 1);
      failures.add(std::move(failure));
    }
    if (node.type.kind == Kind::Map && !node.type.is_struct) check_keys(column, failures);
    return column;
  }

  void check_sizes(const Node& node, const Column& column) {
    const Row size = node.type.is_struct ? 1 : node.type.length;
    const std::span<const ChildRows> ranges = column.ranges();
    bool agree = true;
    for (std::size_t row = 0; row < ranges.size(); ++row)
      agree &= ranges[row].count == size || column.is_null(row);
    if (agree) return;
    throw Damage(formatted("in {}: a value has another size than its type",
                           last_cursor(node).chunk().name()));
  }

  const Node& column_;
  std::deque<LeafCursor> cursors_;
};

}  // namespace

std::unique_ptr<ColumnReader> make_column_reader(
    const Node& column, std::span<const std::unique_ptr<ColumnChunk>> chunks) {
  if (column.children.empty()) return std::make_unique<FlatReader>(*chunks.front());
  return std::make_unique<NestedReader>(column, chunks);
}

Encoded pick_from_span(Column run, RowFailures of_run, const Rows* picks, RowFailures& failures) {
  if (picks == nullptr || picks->size() == run.size()) {
    for (RowFailure& failure : of_run.all()) failures.add(std::move(failure));
    return {std::move(run)};
  }
  std::vector<Row> codes(picks->size());
  std::ranges::transform(*picks, codes.begin(), [&](Row row) { return row - picks->front(); });
  for (RowFailure& failure : of_run.all()) {
    const auto place = std::ranges::lower_bound(codes, failure.row);
    if (place == codes.end() || *place != failure.row) continue;
    failure.row = static_cast<Row>(place - codes.begin());
    failures.add(std::move(failure));
  }
  return {take(run, codes)};
}

}  // namespace headrace::parquet

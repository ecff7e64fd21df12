#include "column/batch.h"

#include <algorithm>
#include <utility>

#include "base/diagnostic.h"
#include "column/nested.h"

namespace headrace {
namespace {

/// Narrows selections by one more. Most columns of a batch share theirs, so each is done once.
template <class Narrow>
class Narrowed {
 public:
  explicit Narrowed(Narrow narrow) : narrow_(narrow) {}

  Selection operator()(const Selection& earlier) {
    for (const auto& [from, to] : done_) {
      if (from == earlier.get()) return to;
    }
    auto rows = std::make_shared<const std::vector<Row>>(narrow_(*earlier));
    return done_.emplace_back(earlier.get(), std::move(rows)).second;
  }

 private:
  Narrow narrow_;
  std::vector<std::pair<const void*, Selection>> done_;
};

/// As `take(column, rows).bytes()`.
std::size_t bytes_once_taken(const Column& column, Rows rows) {
  std::size_t bytes = column.slice(0, 0).bytes();
  if (is_boxed(column.kind())) {
    for (const Row row : rows) bytes += bytes_of_rows(column, row, 1);
    return bytes;
  }
  if (holds_text(column.kind())) {
    for (const Row row : rows) bytes += column.values<Text>()[row].size();
  }
  return bytes +
         (rows.size() * (value_width(column.kind()) + (column.null_mask() != nullptr ? 1 : 0)));
}

}  // namespace

std::size_t Batch::lower_bound(ColumnId id) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(slots_, id, {}, &Slot::id) -
                                  slots_.begin());
}

bool Batch::has(ColumnId id) const {
  const std::size_t place = lower_bound(id);
  return place < slots_.size() && slots_[place].id == id;
}

ColumnSet Batch::ids() const {
  ColumnSet ids;
  for (const Slot& slot : slots_) ids.insert(slot.id);
  return ids;
}

const Column& Batch::operator[](ColumnId id) const {
  const std::size_t place = lower_bound(id);
  HEADRACE_CHECK(place < slots_.size() && slots_[place].id == id);
  Slot& slot = slots_[place];
  if (slot.pending) slot.column = take(slot.column, *std::exchange(slot.pending, nullptr));
  return slot.column;
}

Encoded Batch::encoded(ColumnId id) const {
  HEADRACE_CHECK(has(id));
  const Slot& slot = slots_[lower_bound(id)];
  return {slot.column, slot.pending};
}

std::vector<Column> Batch::columns(std::span<const ColumnId> ids) const {
  std::vector<Column> columns;
  columns.reserve(ids.size());
  for (const ColumnId id : ids) columns.push_back((*this)[id]);
  return columns;
}

void Batch::note_changes(ColumnId id, Changes changes) {
  HEADRACE_CHECK(has(id) && (!changes || changes->size() == size_));
  slots_[lower_bound(id)].changes = std::move(changes);
}

const Batch::Changes& Batch::changes(ColumnId id) const {
  HEADRACE_CHECK(has(id));
  return slots_[lower_bound(id)].changes;
}

void Batch::put(Slot slot) {
  const std::size_t place = lower_bound(slot.id);
  if (place < slots_.size() && slots_[place].id == slot.id) {
    slots_[place] = std::move(slot);
  } else {
    slots_.insert(slots_.begin() + place, std::move(slot));
  }
}

void Batch::set(ColumnId id, Column column) {
  HEADRACE_CHECK(column.size() == size_);
  put({id, std::move(column), nullptr});
}

void Batch::set(ColumnId id, Encoded column) {
  HEADRACE_CHECK(column.size() == size_);
  put({id, std::move(column.values), std::move(column.codes)});
}

void Batch::set_from(ColumnId id, const Batch& other, ColumnId from) {
  HEADRACE_CHECK(other.size_ == size_ && other.has(from));
  const Slot& slot = other.slots_[other.lower_bound(from)];
  put({id, slot.column, slot.pending});
}

void Batch::erase(ColumnId id) {
  if (has(id)) slots_.erase(slots_.begin() + lower_bound(id));
}

void Batch::keep(const ColumnSet& ids) {
  std::erase_if(slots_, [&](const Slot& slot) { return !ids.contains(slot.id); });
}

Batch Batch::select(std::vector<Row> rows) const {
  Batch selected = *this;
  selected.size_ = rows.size();
  const auto chosen = std::make_shared<const std::vector<Row>>(std::move(rows));
  Narrowed narrowed([&](const std::vector<Row>& earlier) {
    std::vector<Row> both(chosen->size());
    std::ranges::transform(*chosen, both.begin(), [&](Row row) { return earlier[row]; });
    return both;
  });
  for (Slot& slot : selected.slots_) {
    slot.pending = slot.pending ? narrowed(slot.pending) : chosen;
    slot.changes = nullptr;
  }
  selected.source_ = source_ ? narrowed(source_) : chosen;
  return selected;
}

Batch Batch::slice(std::size_t first, std::size_t count) const {
  HEADRACE_CHECK(first + count <= size_);
  Batch part = *this;
  part.size_ = count;
  Narrowed narrowed([&](const std::vector<Row>& earlier) {
    return std::vector<Row>(earlier.begin() + first, earlier.begin() + first + count);
  });
  for (Slot& slot : part.slots_) {
    slot.changes = nullptr;
    if (slot.pending) {
      slot.pending = narrowed(slot.pending);
    } else {
      slot.column = slot.column.slice(first, count);
    }
  }
  if (source_) {
    part.source_ = narrowed(source_);
  } else {
    part.first_ordinal_ += first;
  }
  return part;
}

Batch Batch::compacted() const { return concat(std::span(this, 1)); }

void Batch::compact() { slots_ = compacted().slots_; }

std::size_t Batch::bytes() const {
  std::size_t bytes = sizeof(Batch);
  for (const Slot& slot : slots_) {
    bytes += sizeof(Slot) +
             (slot.pending ? bytes_once_taken(slot.column, *slot.pending) : slot.column.bytes());
  }
  return bytes;
}

void Batch::set_ordinals(std::uint64_t first) {
  first_ordinal_ = first;
  source_ = nullptr;
}

Batch concat(std::span<const Batch> parts) {
  std::size_t size = 0;
  for (const Batch& part : parts) size += part.size();
  Batch whole(size);
  std::vector<Column> columns(parts.size());
  for (const ColumnId id : parts.front().ids()) {
    for (std::size_t i = 0; i < parts.size(); ++i) columns[i] = parts[i][id];
    whole.set(id, concat(columns));
  }
  return whole;
}

std::weak_ordering compare_rows(const Batch& a, Row a_row, const Batch& b, Row b_row,
                                std::span<const SortKey> keys) {
  for (const SortKey& key : keys) {
    const Column& x = a[key.column];
    const Column& y = b[key.column];
    if (x.is_null(a_row) || y.is_null(b_row)) {
      const auto order = x.is_null(a_row) <=> y.is_null(b_row);
      if (order != 0) return key.nulls_first ? 0 <=> order : order;
      continue;
    }
    const auto order = visit_kind(x.kind(), [&]<class T>(std::type_identity<T>) {
      if constexpr (std::is_same_v<T, Value>) {
        return compare(x.value(a_row), y.value(b_row));
      } else {
        return order_of(x.values<T>()[a_row], y.values<T>()[b_row]);
      }
    });
    if (order != 0) return key.descending ? 0 <=> order : order;
  }
  return std::weak_ordering::equivalent;
}

}  // namespace headrace

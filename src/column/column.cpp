#include "column/column.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "base/diagnostic.h"
#include "column/nested.h"

namespace headrace {

struct Column::Nested {
  Type type;
  std::vector<Column> children;
  /// Guards `Storage::boxed`, which readers fill.
  std::once_flag boxing = {};
};

struct Column::Storage {
  std::unique_ptr<Nested> nested;
  Buffer values;
  Buffer nulls;
  std::vector<Value> boxed;
  TextArena arena;
  std::vector<std::shared_ptr<const void>> owners;
};

namespace {

template <class T>
T blank() {
  if constexpr (std::is_same_v<T, Text>) return kEmptyText;
  return T{};
}

/// Copies the text of `views` into `arena` and points them there.
void own_text(std::span<Text> views, TextArena& arena) {
  constexpr std::size_t kShort = 32;
  std::size_t total = 0;
  for (const Text view : views) total += view.size();
  char* next = arena.allocate(total);
  for (Text& view : views) {
    // Both sides are padded, and a fixed size copies without a call.
    if (view.size() <= kShort) {
      std::memcpy(next, view.data(), kShort);
    } else {
      std::memcpy(next, view.data(), view.size());
    }
    view = {next, view.size()};
    next += view.size();
  }
}

/// Only the ranges are gathered. `kNoRow` gives null.
Column take_nested(const Column& column, Rows rows) {
  const std::span<const Column> children = column.children();
  Column taken =
      Column::nested(column.nested_type(), rows.size(), {children.begin(), children.end()});
  const std::span<const ChildRows> from = column.ranges();
  const std::span<ChildRows> to = taken.mutable_values<ChildRows>();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] == kNoRow || column.is_null(rows[i])) {
      taken.mutable_null_mask()[i] = 1;
    } else {
      to[i] = from[rows[i]];
    }
  }
  return taken;
}

/// `is_kept` gives 0 or 1.
std::vector<Row> rows_that(std::size_t size, auto is_kept) {
  std::vector<Row> rows(size);
  std::size_t kept = 0;
  // Always store, advance on a match: no branch to mispredict.
  for (Row row = 0; row < static_cast<Row>(size); ++row) {
    rows[kept] = row;
    kept += is_kept(row);
  }
  rows.resize(kept);
  return rows;
}

}  // namespace

std::size_t value_width(Kind kind) {
  return visit_kind(kind, []<class T>(std::type_identity<T>) { return sizeof(T); });
}

Column Column::allocate(Kind kind, std::size_t size) {
  HEADRACE_CHECK(size < kNoRow);
  Column column;
  column.storage_ = std::make_shared<Storage>();
  column.size_ = static_cast<std::uint32_t>(size);
  column.kind_ = kind;
  if (is_boxed(kind)) {
    column.storage_->boxed.resize(size);
    column.values_ = column.storage_->boxed.data();
  } else {
    column.storage_->values = Buffer(size * value_width(kind));
    column.values_ = column.storage_->values.data();
  }
  return column;
}

Column Column::nulls(Kind kind, std::size_t size) {
  Column column = allocate(kind, size);
  visit_kind(kind, [&]<class T>(std::type_identity<T>) {
    std::ranges::fill(column.mutable_values<T>(), blank<T>());
  });
  std::memset(column.mutable_null_mask(), 1, size);
  return column;
}

Column Column::constant(Kind kind, const Value& value, std::size_t size) {
  if (value.is_null() || size == 0) return nulls(kind, size);
  Column column = allocate(kind, size);
  column.set(0, value);
  visit_kind(kind, [&]<class T>(std::type_identity<T>) {
    const std::span<T> values = column.mutable_values<T>();
    std::ranges::fill(values.subspan(1), T(values[0]));
  });
  return column;
}

Column Column::of(Kind kind, std::span<const Value> values) {
  Column column = allocate(kind, values.size());
  for (std::size_t row = 0; row < values.size(); ++row) column.set(row, values[row]);
  return column;
}

Column Column::borrow(Kind kind, const void* values, std::size_t size,
                      std::shared_ptr<const void> owner) {
  HEADRACE_CHECK(!is_boxed(kind) && size < kNoRow);
  Column column;
  column.storage_ = std::make_shared<Storage>();
  column.values_ = const_cast<void*>(values);
  column.size_ = static_cast<std::uint32_t>(size);
  column.kind_ = kind;
  column.keep_alive(std::move(owner));
  return column;
}

Column Column::nested(Type type, std::size_t size, std::vector<Column> children) {
  HEADRACE_CHECK(type.has_members() && children.size() == type.members().size());
  static_assert(sizeof(ChildRows) == sizeof(std::int64_t));
  Column column = allocate(Kind::Int, size);
  column.kind_ = type.kind;
  column.is_nested_ = true;
  column.storage_->nested = std::make_unique<Nested>(type.or_null(), std::move(children));
  std::ranges::fill(column.mutable_values<ChildRows>(), ChildRows());
  return column;
}

const Type& Column::nested_type() const { return storage_->nested->type; }

std::span<const Column> Column::children() const { return storage_->nested->children; }

/// Slices share their storage, so all its rows are boxed, whatever this column's mask says.
const Value* Column::boxed_values() const {
  const auto* const all = storage_->values.as<const ChildRows>();
  std::call_once(storage_->nested->boxing, [&] {
    const std::size_t size = storage_->values.size() / sizeof(ChildRows);
    const auto* const mask = storage_->nulls.as<const std::uint8_t>();
    storage_->boxed.resize(size);
    // Neighbours with one range, as the rows of a window have, share their value.
    std::size_t last = size;
    for (std::size_t row = 0; row < size; ++row) {
      if (mask != nullptr && mask[row] != 0) continue;
      const bool repeats =
          last < size && all[row].first == all[last].first && all[row].count == all[last].count;
      storage_->boxed[row] = repeats ? storage_->boxed[last] : boxed_value(*this, all[row]);
      last = row;
    }
  });
  return storage_->boxed.data() + (ranges().data() - all);
}

void Column::become_boxed() {
  Column boxed = allocate(kind_, size_);
  for (std::size_t row = 0; row < size_; ++row) boxed.set(row, value(row));
  *this = std::move(boxed);
}

Value Column::value(std::size_t row) const {
  if (is_null(row)) return {};
  if (is_nested_) return boxed_value(*this, ranges()[row]);
  return visit_kind(
      kind_, [&]<class T>(std::type_identity<T>) { return value_of(kind_, values<T>()[row]); });
}

Column Column::slice(std::size_t first, std::size_t count) const {
  HEADRACE_CHECK(first + count <= size_);
  Column part = *this;
  const std::size_t width = is_nested_ ? sizeof(ChildRows) : value_width(kind_);
  part.values_ = static_cast<char*>(values_) + (first * width);
  if (nulls_ != nullptr) part.nulls_ += first;
  part.size_ = static_cast<std::uint32_t>(count);
  return part;
}

std::size_t Column::bytes() const {
  std::size_t bytes = sizeof(Storage) + ((nulls_ != nullptr ? 3 : 2) * kPadding);
  if (is_nested_) {
    for (const Column& child : children()) bytes += sizeof(Column) + child.slice(0, 0).bytes();
  }
  return bytes + bytes_of_rows(*this, 0, size_);
}

std::uint8_t* Column::mutable_null_mask() {
  if (nulls_ == nullptr) {
    storage_->nulls = Buffer(size_);
    nulls_ = storage_->nulls.as<std::uint8_t>();
    std::memset(nulls_, 0, size_);
  }
  return nulls_;
}

void Column::set_null(std::size_t row) {
  mutable_null_mask()[row] = 1;
  if (is_nested_) {
    mutable_values<ChildRows>()[row] = {};
    return;
  }
  visit_kind(kind_, [&]<class T>(std::type_identity<T>) { mutable_values<T>()[row] = blank<T>(); });
}

void Column::set(std::size_t row, const Value& value) {
  if (value.is_null()) return set_null(row);
  if (is_nested_) become_boxed();
  if (nulls_ != nullptr) nulls_[row] = 0;
  visit_kind(kind_, [&]<class T>(std::type_identity<T>) {
    T& slot = mutable_values<T>()[row];
    if constexpr (std::is_same_v<T, Value>) {
      slot = value;
    } else if constexpr (std::is_same_v<T, Text>) {
      slot = arena().copy(value.as<std::string>());
    } else {
      slot = value.as<T>();
    }
  });
}

void Column::add_nulls_of(const Column& other) {
  if (other.nulls_ == nullptr) return;
  std::uint8_t* const mask = mutable_null_mask();
  const std::uint8_t* const more = other.nulls_;
  const std::size_t size = size_;
  for (std::size_t row = 0; row < size; ++row) mask[row] |= more[row];
}

TextArena& Column::arena() { return storage_->arena; }

void Column::keep_alive(std::shared_ptr<const void> owner) {
  storage_->owners.push_back(std::move(owner));
}

void Column::keep_alive(const Column& other) { keep_alive(other.storage_); }

Column Encoded::flat() const { return codes ? take(values, *codes) : values; }

Encoded constant_vector(Kind kind, const Value& value, std::size_t size) {
  return {Column::constant(kind, value, 1), std::make_shared<const std::vector<Row>>(size)};
}

Column take(const Column& column, Rows rows) {
  if (column.is_nested()) return take_nested(column, rows);
  Column taken = Column::allocate(column.kind(), rows.size());
  const auto gather = [rows](const auto* from, auto* to) {
    for (const Row row : rows) *to++ = from[row];
  };
  visit_kind(column.kind(), [&]<class T>(std::type_identity<T>) {
    gather(column.values<T>().data(), taken.mutable_values<T>().data());
  });
  if (column.null_mask() != nullptr) gather(column.null_mask(), taken.mutable_null_mask());
  if (holds_text(column.kind())) taken.keep_alive(column);
  return taken;
}

Column take_or_null(const Column& column, Rows rows) {
  if (column.is_nested()) return take_nested(column, rows);
  Column taken = Column::allocate(column.kind(), rows.size());
  std::uint8_t* const mask = taken.mutable_null_mask();
  visit_kind(column.kind(), [&]<class T>(std::type_identity<T>) {
    const T* const from = column.values<T>().data();
    T* const to = taken.mutable_values<T>().data();
    const T absent = blank<T>();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      to[i] = rows[i] == kNoRow ? absent : from[rows[i]];
      mask[i] = rows[i] == kNoRow || column.is_null(rows[i]);
    }
  });
  if (holds_text(column.kind())) taken.keep_alive(column);
  return taken;
}

Column concat(std::span<const Column> parts) {
  if (std::optional<Column> whole = concat_nested(parts)) return *std::move(whole);
  std::size_t size = 0;
  for (const Column& part : parts) size += part.size();
  Column whole = Column::allocate(parts.front().kind(), size);
  std::size_t first = 0;
  for (const Column& part : parts) {
    HEADRACE_CHECK(part.kind() == whole.kind());
    visit_kind(part.kind(), [&]<class T>(std::type_identity<T>) {
      std::ranges::copy(part.values<T>(), whole.mutable_values<T>().begin() + first);
    });
    if (part.null_mask() != nullptr && std::memchr(part.null_mask(), 1, part.size()) != nullptr) {
      std::memcpy(whole.mutable_null_mask() + first, part.null_mask(), part.size());
    }
    first += part.size();
  }
  if (holds_text(whole.kind())) own_text(whole.mutable_values<Text>(), whole.arena());
  return whole;
}

std::vector<Row> true_rows(const Column& condition) {
  const auto* const values = reinterpret_cast<const std::uint8_t*>(condition.values<bool>().data());
  const std::uint8_t* const nulls = condition.null_mask();
  if (nulls == nullptr)
    return rows_that(condition.size(), [values](Row row) { return values[row]; });
  return rows_that(condition.size(), [=](Row row) { return values[row] & (nulls[row] ^ 1U); });
}

std::vector<Row> rows_with_values(const Column& column) {
  return rows_that(column.size(),
                   [nulls = column.null_mask()](Row row) { return nulls[row] == 0; });
}

}  // namespace headrace

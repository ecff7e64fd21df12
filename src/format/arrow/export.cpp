#include "format/arrow/export.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <memory>

#include "base/diagnostic.h"
#include "column/calendar.h"
#include "column/decimal.h"
#include "column/print.h"
#include "format/arrow/types.h"

namespace headrace::arrow_c {
namespace {

std::optional<Int128> digits_of(Decimal value, const StoredType& type, Int128 limit) {
  const std::optional<Decimal> scaled =
      value.scale() == type.scale ? value : decimal::with_scale(value, type.scale);
  if (!scaled || scaled->coefficient() >= limit || scaled->coefficient() <= -limit) return {};
  return scaled->coefficient();
}

std::optional<std::int64_t> ticks_of(DateTime time, std::int64_t per_second) {
  const std::int64_t nanos_per_tick = kNanosPerSecond / per_second;
  const Int128 ticks = (Int128{time.seconds} * per_second) + (time.nanos / nanos_per_tick);
  if (time.nanos % nanos_per_tick != 0 || ticks != static_cast<std::int64_t>(ticks)) return {};
  return static_cast<std::int64_t>(ticks);
}

/// Whether the value is of the type's kind, or can be written as it.
bool has_kind_of(const Value& value, const StoredType& type) {
  if (value.is_null() || value.kind() == type.kind || type.kind == Kind::String) return true;
  return value.kind() == Kind::Int && type.kind == Kind::Decimal;
}

Value as_kind_of(const Value& value, const StoredType& type) {
  if (value.is_null() || value.kind() == type.kind) return value;
  if (type.kind == Kind::Decimal) return Value(Decimal(value.as<std::int64_t>(), 0));
  return Value(to_text(value));
}

bool fits(const Value& value, const StoredType& type) {
  if (value.is_null() || !has_kind_of(value, type)) return value.is_null();
  switch (type.kind) {
    case Kind::Decimal:
      return digits_of(as_kind_of(value, type).as<Decimal>(), type,
                       decimal::power_of_ten(type.precision))
          .has_value();
    case Kind::DateTime: return ticks_of(value.as<DateTime>(), ticks_per_second(type)).has_value();
    case Kind::Array:
      return std::ranges::all_of(value.array(),
                                 [&](const Value& item) { return fits(item, type.children[0]); });
    case Kind::Map:
      return std::ranges::all_of(value.map(), [&](const auto& entry) {
        if (!is_struct(type)) return fits(entry.second, type.children[0].children[1]);
        const auto part = std::ranges::find(type.children, entry.first, &StoredType::name);
        return part != type.children.end() && fits(entry.second, *part);
      });
    default: return true;
  }
}

/// What an exported array points into.
struct ArrayParts {
  std::vector<Buffer> buffers;
  Column shared;
  std::vector<const void*> buffer_pointers;
  std::vector<Owned<ArrowArray>> children;
  std::vector<ArrowArray*> child_pointers;
};

class Exporter {
 public:
  Exporter(const StoredType& type, Column column, bool shares = false)
      : type_(type), column_(std::move(column)), shares_(shares) {}

  Owned<ArrowArray> array() {
    if (column_.kind() != type_.kind) convert();
    if (type_.kind == Kind::Null) {
      nulls_ = std::ssize(column_);
      return finish();
    }
    validity();
    if (shares_ && nulls_ == 0 && (type_.kind == Kind::Int || type_.kind == Kind::Float)) {
      parts_->shared = column_;
      parts_->buffer_pointers.push_back(column_.values<char>().data());
      return finish();
    }
    switch (type_.kind) {
      case Kind::Bool: bits([&](std::size_t row) { return column_.values<bool>()[row]; }); break;
      case Kind::Int: values<std::int64_t, std::int64_t>(std::identity()); break;
      case Kind::Float: values<double, double>(std::identity()); break;
      case Kind::Date: values<Date, Date>(std::identity()); break;
      case Kind::Decimal:
        values<Decimal, Int128>([&, limit = decimal::power_of_ten(type_.precision)](Decimal value) {
          return digits_of(value, type_, limit).value_or(0);
        });
        break;
      case Kind::DateTime:
        values<DateTime, std::int64_t>([per_second = ticks_per_second(type_)](DateTime time) {
          return ticks_of(time, per_second).value_or(0);
        });
        break;
      case Kind::String: strings(); break;
      default: is_struct(type_) ? structs() : lists();
    }
    return finish();
  }

  /// For a column with no null, whose rows only count.
  Owned<ArrowArray> struct_of(std::span<const Column> columns) {
    parts_->buffer_pointers.push_back(nullptr);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      parts_->children.push_back(Exporter(type_.children[i], columns[i], shares_).array());
    }
    return finish();
  }

 private:
  static Column column_of(const StoredType& type, std::vector<Value> values) {
    for (Value& value : values) value = as_kind_of(value, type);
    return Column::of(type.kind, values);
  }

  void convert() {
    std::vector<Value> values(column_.size());
    for (std::size_t row = 0; row < values.size(); ++row) values[row] = column_.value(row);
    column_ = column_of(type_, std::move(values));
  }

  template <class T>
  T* add_buffer(std::size_t count) {
    const Buffer& buffer = parts_->buffers.emplace_back((count + 1) * sizeof(T));
    // Arrow may write a buffer with its padding.
    std::memset(buffer.data(), 0, buffer.size());
    parts_->buffer_pointers.push_back(buffer.data());
    return buffer.as<T>();
  }

  /// Null rows give zero.
  template <class Test>
  void bits(Test test) {
    auto* const packed = add_buffer<std::uint8_t>((column_.size() + 7) / 8);
    for (std::size_t row = 0; row < column_.size(); ++row) {
      packed[row / 8] |= static_cast<unsigned>(!column_.is_null(row) && test(row)) << (row % 8);
    }
  }

  void validity() {
    const std::uint8_t* const mask = column_.null_mask();
    if (mask != nullptr) nulls_ = std::count(mask, mask + column_.size(), 1);
    if (nulls_ == 0) return parts_->buffer_pointers.push_back(nullptr);
    bits([](std::size_t /*row*/) { return true; });
  }

  template <class From, class To, class Convert>
  void values(Convert convert) {
    const std::span<const From> in = column_.values<From>();
    To* const out = add_buffer<To>(in.size());
    for (std::size_t row = 0; row < in.size(); ++row) {
      if (!column_.is_null(row)) out[row] = convert(in[row]);
    }
  }

  /// Adds the buffer of offsets, and returns the last offset.
  template <class SizeOf>
  std::size_t offsets(SizeOf size_of) {
    auto* const out = add_buffer<std::int32_t>(column_.size() + 1);
    std::size_t end = 0;
    for (std::size_t row = 0; row < column_.size(); ++row) {
      if (!column_.is_null(row)) end += size_of(row);
      out[row + 1] = static_cast<std::int32_t>(end);
    }
    if (end <= std::numeric_limits<std::int32_t>::max()) return end;
    Diagnostic::error("E408",
                      formatted("a value of `{}` is too large to write", printable(type_.name)))
        .exits(ExitCode::Io)
        .raise();
  }

  void strings() {
    const std::span<const Text> texts = column_.values<Text>();
    char* out = add_buffer<char>(offsets([&](std::size_t row) { return texts[row].size(); }));
    for (std::size_t row = 0; row < texts.size(); ++row) {
      if (!column_.is_null(row)) out = std::ranges::copy(texts[row], out).out;
    }
  }

  void add_child(const StoredType& type, std::vector<Value> values) {
    parts_->children.push_back(Exporter(type, column_of(type, std::move(values))).array());
  }

  void structs() {
    for (const StoredType& part : type_.children) {
      std::vector<Value> values(column_.size());
      for (std::size_t row = 0; row < values.size(); ++row) {
        if (column_.is_null(row)) continue;
        if (const Value* found = column_.values<Value>()[row].find(part.name)) values[row] = *found;
      }
      add_child(part, std::move(values));
    }
  }

  /// A map is a list of entries.
  void lists() {
    std::vector<Value> elements;
    offsets([&](std::size_t row) {
      const Value& whole = column_.values<Value>()[row];
      if (type_.kind == Kind::Array) {
        elements.insert(elements.end(), whole.array().begin(), whole.array().end());
        return whole.array().size();
      }
      for (const auto& [key, value] : whole.map()) {
        elements.emplace_back(Value::Map{{"key", Value(key)}, {"value", value}});
      }
      return whole.map().size();
    });
    add_child(type_.children[0], std::move(elements));
  }

  Owned<ArrowArray> finish() {
    for (Owned<ArrowArray>& child : parts_->children) parts_->child_pointers.push_back(child.get());
    Owned<ArrowArray> array;
    *array.get() = {.length = std::ssize(column_),
                    .null_count = nulls_,
                    .n_buffers = std::ssize(parts_->buffer_pointers),
                    .n_children = std::ssize(parts_->child_pointers),
                    .buffers = parts_->buffer_pointers.data(),
                    .children = parts_->child_pointers.data(),
                    .release = [](ArrowArray* self) {
                      delete static_cast<ArrayParts*>(self->private_data);
                      self->release = nullptr;
                    }};
    array.get()->private_data = parts_.release();
    return array;
  }

  const StoredType& type_;
  Column column_;
  bool shares_;
  std::int64_t nulls_ = 0;
  std::unique_ptr<ArrayParts> parts_ = std::make_unique<ArrayParts>();
};

}  // namespace

void check_fits(const StoredType& type, const Column& column, RowFailures& failures) {
  const auto check_each = [&](auto row_fits) {
    for (Row row = 0; row < column.size(); ++row) {
      if (column.is_null(row) || row_fits(row)) continue;
      failures.add({.row = row,
                    .message = formatted("it does not fit {}; the Sink's `schema` can declare "
                                         "another type",
                                         printable(describe(type))),
                    .field = type.name,
                    .value = to_text(column.value(row))});
    }
  };
  if (type.kind == Kind::String) return;
  if (column.kind() != type.kind || is_boxed(type.kind)) {
    check_each([&](Row row) { return fits(column.value(row), type); });
  } else if (type.kind == Kind::Decimal) {
    check_each([&, limit = decimal::power_of_ten(type.precision)](Row row) {
      return digits_of(column.values<Decimal>()[row], type, limit).has_value();
    });
  } else if (type.kind == Kind::DateTime) {
    check_each([&, per_second = ticks_per_second(type)](Row row) {
      return ticks_of(column.values<DateTime>()[row], per_second).has_value();
    });
  }
}

Owned<ArrowArray> export_batch(const StoredType& table, std::span<const Column> columns,
                               std::size_t rows) {
  return Exporter(table, Column::nulls(Kind::Null, rows)).struct_of(columns);
}

Owned<ArrowArray> share_batch(const StoredType& table, std::span<const Column> columns,
                              std::size_t rows) {
  return Exporter(table, Column::nulls(Kind::Null, rows), true).struct_of(columns);
}

}  // namespace headrace::arrow_c

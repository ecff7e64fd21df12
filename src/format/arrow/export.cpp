#include "format/arrow/export.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <memory>

#include "base/diagnostic.h"
#include "column/calendar.h"
#include "column/exact_sum.h"
#include "column/narrow_floats.h"
#include "column/nested.h"

namespace headrace::arrow_c {
namespace {

/// What an exported array points into.
struct ArrayParts {
  std::vector<Buffer> buffers;
  Column shared;
  std::vector<const void*> buffer_pointers;
  std::vector<Owned<ArrowArray>> children;
  std::vector<ArrowArray*> child_pointers;
};

Owned<ArrowArray> array_of(std::unique_ptr<ArrayParts> parts, std::size_t rows,
                           std::int64_t nulls) {
  for (Owned<ArrowArray>& child : parts->children) parts->child_pointers.push_back(child.get());
  Owned<ArrowArray> array;
  *array.get() = {.length = static_cast<std::int64_t>(rows),
                  .null_count = nulls,
                  .n_buffers = std::ssize(parts->buffer_pointers),
                  .n_children = std::ssize(parts->child_pointers),
                  .buffers = parts->buffer_pointers.data(),
                  .children = parts->child_pointers.data(),
                  .release = [](ArrowArray* self) {
                    delete static_cast<ArrayParts*>(self->private_data);
                    self->release = nullptr;
                  }};
  array.get()->private_data = parts.release();
  return array;
}

class Exporter {
 public:
  /// `name` is that of the table's column.
  Exporter(const std::string& name, Type type, Column column, bool shares = false)
      : name_(name), type_(type), column_(std::move(column)), shares_(shares) {}

  Owned<ArrowArray> array() {
    HEADRACE_CHECK(column_.kind() == type_.kind);
    if (type_.kind == Kind::Null) {
      nulls_ = std::ssize(column_);
    } else {
      validity();
      contents();
    }
    return array_of(std::move(parts_), column_.size(), nulls_);
  }

 private:
  void contents() {
    const bool is_number = type_.kind == Kind::Int || type_.kind == Kind::Float;
    if (shares_ && nulls_ == 0 && is_number && type_.bits == 0) {
      parts_->shared = column_;
      return parts_->buffer_pointers.push_back(column_.values<char>().data());
    }
    switch (type_.kind) {
      case Kind::Bool: return bits([&](std::size_t row) { return column_.values<bool>()[row]; });
      case Kind::Int: return ints();
      case Kind::Float: return floats();
      case Kind::Date: return values<Date, Date>();
      case Kind::Decimal:
        if (type_.is_unsigned) return values<Decimal, std::uint64_t>(&Decimal::coefficient);
        return values<Decimal, Int128>(&Decimal::coefficient);
      case Kind::DateTime:
      case Kind::Time:
      case Kind::Duration: return ticks();
      case Kind::Uuid: return fixed_bytes(kUuidBytes);
      case Kind::Binary:
      case Kind::String: return type_.length > 0 ? fixed_bytes(type_.length) : strings();
      default:
        if (type_.is_struct) return structs();
        return type_.length > 0 ? fixed_lists() : lists();
    }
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

  template <class From, class To, class Convert = std::identity>
  void values(Convert convert = {}) {
    const std::span<const From> in = column_.values<From>();
    To* const out = add_buffer<To>(in.size());
    for (std::size_t row = 0; row < in.size(); ++row) {
      if (!column_.is_null(row)) out[row] = static_cast<To>(std::invoke(convert, in[row]));
    }
  }

  /// The low bits are the same with a sign and without.
  void ints() {
    switch (type_.bits) {
      case 8: return values<std::int64_t, std::uint8_t>();
      case 16: return values<std::int64_t, std::uint16_t>();
      case 32: return values<std::int64_t, std::uint32_t>();
      default: values<std::int64_t, std::int64_t>();
    }
  }

  /// All NaNs become one, as a computed NaN has a minus sign on x86 and none on Arm.
  void floats() {
    const auto plain = [](double value) { return with_one_nan(value); };
    if (type_.bits == 16)
      return values<double, std::uint16_t>([&](double value) { return to_half(plain(value)); });
    type_.bits == 32 ? values<double, float>(plain) : values<double, double>(plain);
  }

  void ticks() {
    const std::int64_t tick = nanos_per_tick(type_.unit);
    if (type_.kind == Kind::DateTime) {
      return values<DateTime, std::int64_t>([tick, each = kNanosPerSecond / tick](DateTime time) {
        return (Int128{time.seconds} * each) + (time.nanos / tick);
      });
    }
    const auto in_ticks = [tick](std::int64_t nanos) { return nanos / tick; };
    if (type_.kind == Kind::Time && type_.unit <= TimeUnit::Millis)
      return values<std::int64_t, std::int32_t>(in_ticks);
    values<std::int64_t, std::int64_t>(in_ticks);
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
    Diagnostic::error("E408", formatted("a value of `{}` is too large to write", printable(name_)))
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

  void fixed_bytes(std::size_t width) {
    const std::span<const Text> texts = column_.values<Text>();
    char* const out = add_buffer<char>(texts.size() * width);
    for (std::size_t row = 0; row < texts.size(); ++row) {
      if (!column_.is_null(row)) texts[row].copy(out + (row * width), width);
    }
  }

  Owned<ArrowArray> child(std::size_t member, Column values) const {
    return Exporter(name_, type_.members()[member].type, std::move(values)).array();
  }

  void structs() {
    for (std::size_t i = 0; i < type_.members().size(); ++i)
      parts_->children.push_back(child(i, field_of(column_, i)));
  }

  /// A null takes as much room as any other list.
  void fixed_lists() {
    std::vector<Row> rows(column_.size() * type_.length);
    for (std::size_t row = 0, next = 0; row < column_.size(); ++row) {
      for (Row i = 0; i < type_.length; ++i)
        rows[next++] = column_.is_null(row) ? kNoRow : column_.ranges()[row].first + i;
    }
    parts_->children.push_back(child(0, take_or_null(column_.children()[0], rows)));
  }

  /// A map is a list of entries.
  void lists() {
    const Column whole = packed(column_);
    const std::size_t size = offsets([&](std::size_t row) { return whole.ranges()[row].count; });
    std::vector<Owned<ArrowArray>> members;
    for (const Column& values : whole.children()) members.push_back(child(members.size(), values));
    parts_->children.push_back(type_.kind == Kind::Map ? batch_of(std::move(members), size)
                                                       : std::move(members[0]));
  }

  const std::string& name_;
  Type type_;
  Column column_;
  bool shares_;
  std::int64_t nulls_ = 0;
  std::unique_ptr<ArrayParts> parts_ = std::make_unique<ArrayParts>();
};

Owned<ArrowArray> export_columns(std::span<const Member> table, std::span<const Column> columns,
                                 std::size_t rows, bool shares) {
  std::vector<Owned<ArrowArray>> arrays;
  for (const auto& [name, type] : table)
    arrays.push_back(Exporter(name, type, columns[arrays.size()], shares).array());
  return batch_of(std::move(arrays), rows);
}

}  // namespace

Owned<ArrowArray> export_column(const Member& column, const Column& values) {
  return Exporter(column.name, column.type, values).array();
}

Owned<ArrowArray> batch_of(std::vector<Owned<ArrowArray>> columns, std::size_t rows) {
  auto parts = std::make_unique<ArrayParts>();
  parts->buffer_pointers.push_back(nullptr);
  parts->children = std::move(columns);
  return array_of(std::move(parts), rows, 0);
}

Owned<ArrowArray> export_batch(std::span<const Member> table, std::span<const Column> columns,
                               std::size_t rows) {
  return export_columns(table, columns, rows, /*shares=*/false);
}

Owned<ArrowArray> share_batch(std::span<const Member> table, std::span<const Column> columns,
                              std::size_t rows) {
  return export_columns(table, columns, rows, /*shares=*/true);
}

}  // namespace headrace::arrow_c

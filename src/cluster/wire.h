// Jobs, tasks and results as bytes, which only the same version reads back.
//
// A struct is written field by field, as its `static auto fields(auto& self)` ties them together.
// One without it must be plain data.
#pragma once

#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/diagnostic.h"
#include "column/batch.h"
#include "column/codec.h"
#include "exec/sink/publisher.h"
#include "exec/source/order_check.h"
#include "exec/task_share.h"
#include "format/memory_table.h"
#include "plan/explain/measurements.h"
#include "plan/plan.h"

namespace headrace::cluster {

/// The fields of the types of other layers.
template <class Self>
auto fields_of(Self& self) {
  using T = std::remove_const_t<Self>;
  if constexpr (requires { T::fields(self); }) {
    return T::fields(self);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    return std::tie(self.first, self.second);
  } else if constexpr (std::is_same_v<T, Diagnostic>) {
    return std::tie(self.severity, self.code, self.message, self.span, self.label, self.notes,
                    self.helps, self.exit_code);
  } else if constexpr (std::is_same_v<T, Diagnostic::Note> || std::is_same_v<T, Name>) {
    return std::tie(self.text, self.span);
  } else if constexpr (std::is_same_v<T, PlannedFile>) {
    return std::tie(self.input, self.source);
  } else if constexpr (std::is_same_v<T, InputFile>) {
    return std::tie(self.path, self.name, self.size, self.found_as, self.modified);
  } else if constexpr (std::is_same_v<T, MemoryTable::Shape>) {
    auto& [parts, stored, settled, has_undeclared, is_one_shot] = self;
    return std::tie(parts, stored, settled, has_undeclared, is_one_shot);
  } else if constexpr (std::is_same_v<T, StoredType>) {
    auto& [kind, format, index_format, precision, scale, name, nullable, children] = self;
    return std::tie(kind, format, index_format, precision, scale, name, nullable, children);
  } else if constexpr (std::is_same_v<T, ColumnSpec>) {
    auto& [name, type, source_name, formats, precision, inferred, multiple, default_text, required,
           allowed, stored, optional, null_values, literal_name] = self;
    return std::tie(name, type, source_name, formats, precision, inferred, multiple, default_text,
                    required, allowed, stored, optional, null_values, literal_name);
  } else if constexpr (std::is_same_v<T, KeyedRow>) {
    return std::tie(self.number, self.key);
  } else if constexpr (std::is_same_v<T, Inversion>) {
    return std::tie(self.before, self.after);
  } else if constexpr (std::is_same_v<T, OrderSummary>) {
    return std::tie(self.first, self.last, self.inversion, self.whole);
  } else if constexpr (std::is_same_v<T, Tally>) {
    return std::tie(self.step, self.subject, self.rows);
  } else if constexpr (std::is_same_v<T, OutputTarget>) {
    return std::tie(self.path, self.if_exists, self.unique_suffix_width, self.dead_letters,
                    self.root, self.is_part);
  } else if constexpr (std::is_same_v<T, PartNames>) {
    return std::tie(self.prefix, self.width, self.suffix);
  } else if constexpr (std::is_same_v<T, HandOver::Part>) {
    return std::tie(self.target, self.path, self.rows);
  } else if constexpr (std::is_same_v<T, HandOver>) {
    return std::tie(self.parts, self.retired, self.series);
  } else if constexpr (std::is_same_v<T, PartSeries>) {
    return std::tie(self.names, self.count, self.if_exists);
  } else if constexpr (std::is_same_v<T, StepMeasurements>) {
    return std::tie(self.inputs, self.rows_out, self.busy_seconds, self.bytes_spilled,
                    self.dropped_by_moved_filter);
  }
}

class WireWriter {
 public:
  void put(const std::string& text) { encode_text(text, out_); }
  void put(const Value& value) { encode_value(value, out_); }
  void put(const Batch& batch);
  /// With the text of its file, as a worker's copy of that may differ in name.
  void put(const Span& span);

  template <class T>
  void put(const std::optional<T>& item) {
    put(item.has_value());
    if (item) put(*item);
  }

  template <class T>
  void put(const T& item) {
    if constexpr (std::is_unsigned_v<T>) {
      out_.commit(write_varint(out_.reserve(kMaxVarintBytes), item));
    } else if constexpr (std::ranges::range<T>) {
      put(item.size());
      for (const auto& each : item) put(each);
    } else if constexpr (std::is_void_v<decltype(fields_of(item))>) {
      static_assert(std::is_trivially_copyable_v<T>);
      out_.append_raw(item);
    } else {
      std::apply([&](const auto&... each) { (put(each), ...); }, fields_of(item));
    }
  }

  std::string bytes() const { return std::string(out_.view()); }

 private:
  ByteWriter out_;
  std::vector<std::shared_ptr<const SourceText>> texts_;
};

class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : in_(bytes.data()), end_(in_ + bytes.size()) {}

  void get(std::string& text) { text = decode_text(in_); }
  void get(Value& value) { value = decode_value(in_); }
  void get(Batch& batch);
  void get(Span& span);

  template <class T>
  void get(std::optional<T>& item) {
    if (take<bool>()) item = take<T>();
  }
  template <class T>
  void get(std::vector<T>& items) {
    items.resize(take<std::size_t>());
    for (T& each : items) get(each);
  }
  template <class Key, class T>
  void get(std::map<Key, T>& items) {
    for (auto left = take<std::size_t>(); left > 0; --left) items.insert(take<std::pair<Key, T>>());
  }

  template <class T>
  void get(T& item) {
    if constexpr (std::is_unsigned_v<T>) {
      item = static_cast<T>(read_varint(in_));
    } else if constexpr (std::is_void_v<decltype(fields_of(item))>) {
      std::memcpy(static_cast<void*>(&item), std::exchange(in_, in_ + sizeof item), sizeof item);
    } else {
      std::apply([&](auto&... each) { (get(each), ...); }, fields_of(item));
    }
  }

  template <class T>
  T take() {
    HEADRACE_CHECK(in_ < end_);
    T item{};
    get(item);
    return item;
  }

 private:
  const char* in_;
  const char* end_;
  std::vector<std::shared_ptr<const SourceText>> texts_;
};

template <class T>
std::string to_wire(const T& item) {
  WireWriter writer;
  writer.put(item);
  return writer.bytes();
}

template <class T>
T from_wire(std::string_view bytes) {
  return WireReader(bytes).take<T>();
}

}  // namespace headrace::cluster

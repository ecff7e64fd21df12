// Arrow cuts pages by the batches that it is given. So rows are gathered into batches and row
// groups whose ends depend on the values alone, never on how they arrived.
#include <algorithm>
#include <numeric>

#include "base/diagnostic.h"
#include "column/extras.h"
#include "column/print.h"
#include "format/arrow/export.h"
#include "format/arrow/types.h"
#include "format/columnar/columnar_format.h"
#include "format/columnar/module.h"

namespace headrace {
namespace {

/// A batch or a group ends with the row, or the batch, that reaches one of its limits.
constexpr std::size_t kBatchRows = 8192;
constexpr std::size_t kBatchBytes = std::size_t{1} << 20;
constexpr std::size_t kGroupRows = 16 * kBatchRows;
constexpr std::size_t kGroupBytes = std::size_t{8} << 20;

constexpr std::size_t kScalarBytes = 8;

/// Unlike `heap_bytes`, the same for equal values.
std::size_t weight_of(const Value& value) {
  std::size_t bytes = kScalarBytes;
  if (value.kind() == Kind::String) bytes += value.as<std::string>().size();
  if (value.kind() == Kind::Array) {
    for (const Value& item : value.array()) bytes += sizeof(Value) + weight_of(item);
  } else if (value.kind() == Kind::Map) {
    for (const auto& [key, item] : value.map())
      bytes += sizeof(Value) + key.size() + weight_of(item);
  }
  return bytes;
}

void add_weights(const Column& column, std::span<std::size_t> weights) {
  if (column.kind() != Kind::String && !is_boxed(column.kind())) return;
  for (std::size_t row = 0; row < weights.size(); ++row) {
    if (column.is_null(row)) continue;
    weights[row] += column.kind() == Kind::String ? column.values<Text>()[row].size()
                                                  : weight_of(column.values<Value>()[row]);
  }
}

/// Some rows: the request's columns, and last the packed undeclared ones.
using Chunk = std::vector<Column>;

class TypedRows final : public RowBuffer {
 public:
  std::size_t add(const OutputRows& rows, std::size_t first) override {
    const std::size_t count = rows.size - first;
    Chunk chunk;
    for (const Column& column : rows.columns) chunk.push_back(column.slice(first, count));
    chunk.push_back(rows.extras.empty()
                        ? Column::nulls(Kind::String, count)
                        : Column::borrow(Kind::String, &rows.extras[first], count, nullptr));
    const std::size_t before = size();
    ends_.resize(ends_.size() + count, rows.columns.size() * kScalarBytes);
    for (Column& column : chunk) {
      add_weights(column, std::span(ends_).last(count));
      column = concat({&column, 1});
    }
    const std::span<std::size_t> added = std::span(ends_).last(count + 1);
    std::partial_sum(added.begin(), added.end(), added.begin());
    chunks_.emplace_back(before, std::move(chunk));
    return rows.size;
  }

  std::size_t size() const override { return ends_.size() - 1; }
  std::size_t bytes(std::size_t first, std::size_t end) const override {
    return ends_[end] - ends_[first];
  }
  void clear() override {
    chunks_.clear();
    ends_.resize(1);
    keep({});
  }

  /// A copy that lasts until the next call.
  std::string_view keep(std::string_view bytes) {
    std::string(bytes).swap(encoded_);
    return encoded_;
  }

  /// The end of the shortest run from `first` that has those bytes, or else `end`.
  std::size_t end_of_bytes(std::size_t first, std::size_t end, std::size_t bytes) const {
    const std::span<const std::size_t> ends = std::span(ends_).subspan(first, end - first);
    return first + (std::ranges::lower_bound(ends, ends_[first] + bytes) - ends.begin());
  }

  /// Appends each column's slices of those rows to its list.
  void slice(std::size_t first, std::size_t end, std::span<std::vector<Column>> slices) const {
    auto next = std::ranges::upper_bound(chunks_, first, {}, &Placed::first) - 1;
    for (; first < end; ++next) {
      const auto& [start, chunk] = *next;
      const std::size_t count = std::min(end, start + chunk.back().size()) - first;
      for (std::size_t i = 0; i < chunk.size(); ++i) {
        slices[i].push_back(chunk[i].slice(first - start, count));
      }
      first += count;
    }
  }

 private:
  using Placed = std::pair<std::size_t, Chunk>;  // By its first row.

  std::vector<Placed> chunks_;
  std::vector<std::size_t> ends_ = {0};  // The bytes before each row.
  std::string encoded_;
};

class TypedFileWriter final : public FileWriter {
 public:
  TypedFileWriter(const ColumnarFormat& format, const WriteRequest& request)
      : format_(format),
        request_(request),
        module_(arrow_module::table()),
        table_{.kind = Kind::Map, .format = "+s", .children = request.stored},
        waiting_(request.stored.size() + 1),
        output_(nullptr, module_.close_output) {}

  std::string head() override { return {}; }

  std::string_view append(RowBuffer& buffer, std::size_t first, std::size_t end) override {
    auto& rows = static_cast<TypedRows&>(buffer);
    weight_ += rows.bytes(first, end);
    while (first < end) {
      const std::size_t most = std::min(end, first + kBatchRows - batch_.rows);
      const std::size_t cut = rows.end_of_bytes(first, most, kBatchBytes - batch_.bytes);
      rows.slice(first, cut, waiting_);
      batch_.rows += cut - first;
      batch_.bytes += rows.bytes(first, cut);
      if (batch_.rows == kBatchRows || batch_.bytes >= kBatchBytes) write_batch();
      first = cut;
    }
    // The caller may write these bytes after the next call has begun, so they go with its buffer.
    return rows.keep(take_bytes());
  }

  std::string tail() override {
    if (batch_.rows > 0) write_batch();
    if (!output_) open();
    check(module_.finish_output(output_.get()));
    std::string bytes(take_bytes());
    // Thousands of ended files may wait to be closed.
    output_.reset();
    table_ = {};
    waiting_ = std::vector<std::vector<Column>>();
    return bytes;
  }

  /// What is compressed so far depends on where buffers ended, so a part is measured by its values.
  std::size_t bytes_to_end(const RowBuffer& rows, std::size_t first,
                           std::size_t end) const override {
    return weight_ + rows.bytes(first, end) - given_;
  }

 private:
  struct Fill {
    std::size_t rows = 0;
    std::size_t bytes = 0;
  };

  void check(arrow_module::Fault fault) const {
    if (fault == nullptr) return;
    Diagnostic::error("E408",
                      formatted("cannot write {}: {}", format_.full_title, printable(fault, 400)))
        .at(request_.sink.span)
        .exits(ExitCode::Io)
        .raise();
  }

  std::string_view take_bytes() {
    if (!output_) return {};
    std::size_t size = 0;
    const char* const bytes = module_.take_bytes(output_.get(), &size);
    given_ += size;
    return {bytes, size};
  }

  void open() {
    std::vector<arrow_module::SortingColumn> sorting;
    sorting.reserve(request_.sorted_by.size());
    for (const auto& [column, descending, nulls_first] : request_.sorted_by) {
      sorting.push_back({static_cast<int>(column), descending, nulls_first});
    }
    const std::string codec = format_.codec(request_.options.format.get<ColumnarOptions>());
    const arrow_module::OutputOptions options{format_.container, codec.c_str(), sorting.data(),
                                              sorting.size()};
    arrow_module::Output* output = nullptr;
    check(module_.open_output(&options, arrow_c::export_type(table_).get(), &output));
    output_.reset(output);
  }

  void write_batch() {
    Chunk columns;
    for (std::vector<Column>& slices : waiting_) {
      columns.push_back(slices.size() == 1 ? slices.front() : concat(slices));
      slices.clear();
    }
    const Column extras = columns.back();
    columns.pop_back();
    unpack(extras, columns);
    if (!output_) open();
    check(module_.write_batch(output_.get(),
                              arrow_c::export_batch(table_, columns, batch_.rows).get(),
                              group_.rows == 0));
    group_ = {group_.rows + batch_.rows, group_.bytes + batch_.bytes};
    if (group_.rows >= kGroupRows || group_.bytes >= kGroupBytes) group_ = {};
    batch_ = {};
  }

  /// Adds the undeclared columns, as text. Those of the first batch are the file's.
  void unpack(const Column& extras, Chunk& columns) {
    const auto fill_up = [&] {
      while (columns.size() < table_.children.size()) {
        columns.push_back(Column::nulls(Kind::String, extras.size()));
      }
    };
    fill_up();
    for (std::size_t row = 0; row < extras.size(); ++row) {
      if (extras.is_null(row)) continue;
      const auto on_text = [&](std::string_view name, std::optional<Text> text) {
        if (std::ranges::contains(request_.skipped_extras, name)) return;
        const std::size_t place = place_of(name);
        fill_up();
        if (!text) return;
        columns[place].mutable_values<Text>()[row] = columns[place].arena().copy(*text);
        columns[place].mutable_null_mask()[row] = 0;
      };
      for_each_extra(extras.values<Text>()[row], on_text,
                     [&](std::string_view name, const Value& value) {
                       const std::string text = to_text(value);
                       on_text(name, value.is_null() ? std::nullopt : std::optional<Text>(text));
                     });
    }
  }

  std::size_t place_of(std::string_view undeclared) {
    std::vector<StoredType>& columns = table_.children;
    const auto found = std::ranges::find(columns, undeclared, &StoredType::name);
    if (found != columns.end()) return found - columns.begin();
    if (output_) {
      Diagnostic::error("E409",
                        formatted("the undeclared column `{}` first appears after the columns "
                                  "of the {} file were fixed",
                                  printable(undeclared), format_.full_title))
          .at(request_.sink.span)
          .help(
              "declare it in the Source's `schema`, or list it in the Sink's `mapping` or "
              "`exclude`")
          .exits(ExitCode::Io)
          .raise();
    }
    columns.emplace_back(arrow_c::scalar_type(Kind::String)).name = undeclared;
    return columns.size() - 1;
  }

  const ColumnarFormat& format_;
  const WriteRequest& request_;
  const arrow_module::Table& module_;
  StoredType table_;
  std::vector<std::vector<Column>> waiting_;  // For each column, its slices of the next batch.
  Fill batch_;
  Fill group_;
  std::size_t weight_ = 0;  // Of all rows so far.
  std::size_t given_ = 0;   // The bytes that were returned.
  arrow_module::Handle<arrow_module::Output> output_;
};

class TypedWriter final : public Writer {
 public:
  TypedWriter(const ColumnarFormat& format, const WriteRequest& request)
      : format_(format), request_(request) {}

  void check(const OutputRows& rows, RowFailures& failures) const override {
    for (std::size_t i = 0; i < rows.columns.size(); ++i) {
      arrow_c::check_fits(request_.stored[i], rows.columns[i], failures);
    }
  }
  std::unique_ptr<RowBuffer> new_buffer() const override { return std::make_unique<TypedRows>(); }
  std::unique_ptr<FileWriter> new_file(bool /*with_header*/) override {
    return std::make_unique<TypedFileWriter>(format_, request_);
  }

 private:
  const ColumnarFormat& format_;
  const WriteRequest& request_;
};

}  // namespace

std::unique_ptr<Writer> ColumnarFormat::make_writer(const WriteRequest& request) const {
  return std::make_unique<TypedWriter>(*this, request);
}

bool ColumnarFormat::may_refuse_scalars(const WriteRequest& request) const {
  return std::ranges::any_of(request.stored, [](const StoredType& type) {
    return type.kind == Kind::Decimal || type.kind == Kind::DateTime;
  });
}

}  // namespace headrace

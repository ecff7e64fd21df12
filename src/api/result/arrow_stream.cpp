// Tables and readers as streams of the Arrow C interface.
#include <cerrno>

#include "api/describe.h"
#include "api/result/arrow_types.h"
#include "api/result/row_stream.h"
#include "format/arrow/c_stream.h"
#include "format/arrow/export.h"
#include "format/arrow/types.h"
#include "headrace/table.h"

namespace headrace::api {
namespace {

StoredType table_type(const TableData& table) {
  StoredType type{.kind = Kind::Map, .format = "+s", .nullable = false};
  for (std::size_t i = 0; i < table.headings.size(); ++i) {
    StoredType& child = type.children.emplace_back(type_for_values(table, i));
    child.name = table.headings[i].name;
    child.nullable = true;
  }
  return type;
}

Array export_cells(const StoredType& type, const TableData::Heading& heading, const Cells& cells) {
  if (cells.is_array()) return cells.array();
  const Column column = fitted_to(type, heading, cells.column());
  RowFailures failures;
  arrow_c::check_fits(type, column, failures);
  if (failures.empty()) return export_column(type, column);
  const Diagnostic misfit =
      Diagnostic::error("E408", formatted("the value `{}` of `{}` does not fit Arrow's {}",
                                          printable(failures.all().front().value),
                                          printable(type.name), printable(arrow_c::describe(type))))
          .help("round the column, or cast it to a string");
  throw Failed(ErrorTranslator().to_error(misfit, Phase::Running));
}

Array export_chunk(const StoredType& type, const TableData& table,
                   const TableData::StoredChunk& chunk) {
  std::vector<Array> columns(type.children.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const StoredType& child = type.children[i];
    columns[i] = chunk.has(i) ? export_cells(child, table.headings[i], chunk.columns[i])
                              : export_column(child, Column::nulls(child.kind, chunk.rows));
  }
  return struct_of(std::move(columns), chunk.rows);
}

/// What stands behind an exported stream.
struct Producer {
  std::move_only_function<StoredType()> type;
  /// An empty array at the end.
  std::move_only_function<Array()> next;
  std::string error;

  template <class Make, class Out>
  static int give(ArrowArrayStream* stream, Out* out, Make make) {
    Producer& self = *static_cast<Producer*>(stream->private_data);
    auto made = attempt([&] { return make(self); });
    if (!made) {
      self.error = made.error().text;
      return made.error().kind == Error::Kind::File ? EIO : EINVAL;
    }
    *out = std::exchange(*made->get(), {});
    return 0;
  }
};

void export_stream(Producer producer, ArrowArrayStream* stream) {
  stream->get_schema = [](ArrowArrayStream* self, ArrowSchema* out) {
    return Producer::give(self, out,
                          [](Producer& from) { return arrow_c::export_type(from.type()); });
  };
  stream->get_next = [](ArrowArrayStream* self, ArrowArray* out) {
    return Producer::give(self, out, [](Producer& from) { return from.next(); });
  };
  stream->get_last_error = [](ArrowArrayStream* self) {
    return static_cast<Producer*>(self->private_data)->error.c_str();
  };
  stream->release = [](ArrowArrayStream* self) {
    delete static_cast<Producer*>(self->private_data);
    self->release = nullptr;
  };
  stream->private_data = new Producer(std::move(producer));
}

/// Converts all rows at once, so that a fault is the caller's to see, not the stream's reader's.
Result<void> export_table(TableData& table, bool frees_rows, ArrowArrayStream* stream) {
  return attempt([&] {
    StoredType type = table_type(table);
    std::deque<Array> arrays;
    for (TableData::StoredChunk& chunk : table.chunks) {
      arrays.push_back(export_chunk(type, table, chunk));
      if (frees_rows) chunk.columns.clear();
    }
    export_stream({[type] { return type; },
                   [arrays = std::move(arrays), next = std::size_t{0}]() mutable {
                     return next < arrays.size() ? std::move(arrays[next++]) : Array();
                   }},
                  stream);
  });
}

}  // namespace

Result<void> Table::export_to(ArrowArrayStream* stream) const& {
  return export_table(*data_, false, stream);
}

Result<void> Table::export_to(ArrowArrayStream* stream) && {
  return export_table(*data_, data_.use_count() == 1, stream);
}

BatchReader::BatchReader(std::unique_ptr<RowStream> stream) : stream_(std::move(stream)) {}
BatchReader::BatchReader(BatchReader&& other) noexcept = default;

BatchReader& BatchReader::operator=(BatchReader&& other) noexcept {
  std::swap(stream_, other.stream_);
  return *this;
}

BatchReader::~BatchReader() {
  // Its threads are the parent's, so nothing here could end them or wait for them.
  if (stream_ && stream_->is_inherited()) std::ignore = stream_.release();
}

Result<std::optional<Table>> BatchReader::next() {
  return attempt([&]() -> std::optional<Table> {
    std::shared_ptr<TableData> table = stream_ ? stream_->next() : nullptr;
    if (!table) return std::nullopt;
    return Table(std::move(table));
  });
}

void BatchReader::export_to(ArrowArrayStream* stream) && {
  const auto reader = std::make_shared<BatchReader>(std::move(*this));
  export_stream({[reader] { return table_type(reader->stream_->columns()); },
                 [reader] {
                   const std::shared_ptr<TableData> table = reader->stream_->next();
                   if (!table) return Array();
                   return export_chunk(table_type(*table), *table, table->chunks.front());
                 }},
                stream);
}

}  // namespace headrace::api

#include <arrow/array/array_base.h>
#include <arrow/array/builder_base.h>
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/size_statistics.h>
#include <parquet/statistics.h>
#include <sys/mman.h>

#include <algorithm>
#include <span>

#include "arrow_module/flat_column.h"
#include "arrow_module/guard.h"
#include "arrow_module/pool.h"

namespace headrace::arrow_module {

using BatchPtr = std::shared_ptr<arrow::RecordBatch>;

class Cursor {
 public:
  virtual ~Cursor() = default;
  /// Null at the end.
  virtual BatchPtr next() = 0;
};

struct Statistics {
  std::int64_t nulls = -1;
  std::shared_ptr<arrow::Scalar> least;
  std::shared_ptr<arrow::Scalar> most;
};

class Input {
 public:
  virtual ~Input() = default;
  virtual std::shared_ptr<arrow::Schema> schema() const = 0;
  virtual int group_count() const { return 1; }
  virtual std::int64_t group_rows(int /*group*/) const { return -1; }
  virtual Statistics statistics(int /*group*/, int /*column*/) const { return {}; }
  virtual std::unique_ptr<Cursor> read(int group, std::span<const int> columns) const = 0;
};

namespace {

/// How many of `rows` rows, which hold `bytes` in all, make a batch that stays in cache.
std::int64_t rows_in_batch(std::int64_t rows, double bytes) {
  constexpr double kMostRows = 8192;
  constexpr double kBatchBytes = 1 << 20;
  const double fitting = kBatchBytes * static_cast<double>(rows) / std::max(bytes, 1.0);
  return static_cast<std::int64_t>(std::clamp(fitting, 1.0, kMostRows));
}

struct ParquetCursor final : Cursor {
  BatchPtr next() override {
    const BatchPtr others = batches ? must(batches->Next()) : nullptr;
    const std::int64_t rows =
        batches ? (others ? others->num_rows() : 0) : std::min(rows_left, batch_rows);
    rows_left -= rows;
    if (rows_left < 0 || (rows == 0 && rows_left > 0)) raise_wrong_row_count();
    if (rows == 0) return nullptr;

    arrow::FieldVector fields;
    arrow::ArrayVector arrays;
    int other = 0;
    for (const std::unique_ptr<FlatColumn>& flat : columns) {
      arrays.push_back(flat ? flat->next(rows, rows_left == 0) : others->column(other));
      fields.push_back(flat ? arrow::field("", arrays.back()->type())
                            : others->schema()->field(other++));
    }
    return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(arrays));
  }

  /// The flat columns point into it.
  std::shared_ptr<parquet::arrow::FileReader> origin;
  std::unique_ptr<parquet::arrow::FileReader> file;
  /// Null for those that `batches` holds.
  std::vector<std::unique_ptr<FlatColumn>> columns;
  std::unique_ptr<arrow::RecordBatchReader> batches;
  std::int64_t batch_rows = 0;
  std::int64_t rows_left = 0;
};

std::vector<int> leaves_of(const parquet::arrow::SchemaField& field) {
  if (field.is_leaf()) return {field.column_index};
  std::vector<int> leaves;
  for (const parquet::arrow::SchemaField& child : field.children) {
    leaves.append_range(leaves_of(child));
  }
  return leaves;
}

/// About what a column's indices take once each is replaced by its value.
double bytes_from_dictionary(parquet::RowGroupReader& group, int leaf) {
  const auto chunk = group.metadata()->ColumnChunk(leaf);
  if (!chunk->has_dictionary_page()) return 0;
  if (const auto stated = chunk->size_statistics();
      stated && stated->unencoded_byte_array_data_bytes) {
    return static_cast<double>(*stated->unencoded_byte_array_data_bytes);
  }
  const std::unique_ptr<parquet::PageReader> pages = group.GetColumnPageReader(leaf);
  const std::shared_ptr<parquet::Page> page = pages->NextPage();
  if (!page || page->type() != parquet::PageType::DICTIONARY_PAGE) return 0;
  const int values = std::static_pointer_cast<parquet::DictionaryPage>(page)->num_values();
  return static_cast<double>(chunk->num_values()) * page->size() / std::max(values, 1);
}

class ParquetInput final : public Input {
 public:
  explicit ParquetInput(const char* path)
      : bytes_(must(arrow::io::ReadableFile::Open(path, pool()))),
        file_(open(parquet::ArrowReaderProperties(), nullptr)) {
    must(file_->GetSchema(&schema_));
    footer_ = file_->parquet_reader()->metadata();
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }
  int group_count() const override { return footer_->num_row_groups(); }
  std::int64_t group_rows(int group) const override { return footer_->RowGroup(group)->num_rows(); }

  Statistics statistics(int group, int column) const override {
    const parquet::arrow::SchemaField& field = file_->manifest().schema_fields[column];
    if (!field.is_leaf()) return {};
    const auto stated = footer_->RowGroup(group)->ColumnChunk(field.column_index)->statistics();
    if (!stated) return {};
    Statistics found{.nulls = stated->HasNullCount() ? stated->null_count() : -1};
    const bool bounded =
        stated->HasMinMax() &&
        parquet::arrow::StatisticsAsScalars(*stated, &found.least, &found.most).ok();
    if (!bounded) found.least = nullptr;
    return found;
  }

  std::unique_ptr<Cursor> read(int group, std::span<const int> columns) const override {
    const std::unique_ptr<parquet::RowGroupMetaData> facts = footer_->RowGroup(group);
    const std::vector<parquet::arrow::SchemaField>& fields = file_->manifest().schema_fields;
    const auto pages = file_->parquet_reader()->RowGroup(group);
    auto cursor = std::make_unique<ParquetCursor>();
    std::vector<int> other_leaves;
    double bytes = 0;
    for (const int column : columns) {
      const std::vector<int> leaves = leaves_of(fields[column]);
      if (leaves.empty()) {
        throw std::runtime_error("`" + fields[column].field->name() + "` is a struct of no fields");
      }
      const bool is_flat =
          cursor->columns.emplace_back(FlatColumn::open(*pages, fields[column])) != nullptr;
      for (const int leaf : leaves) {
        bytes += static_cast<double>(facts->ColumnChunk(leaf)->total_uncompressed_size());
        if (is_flat) continue;
        bytes += bytes_from_dictionary(*pages, leaf);
        other_leaves.push_back(leaf);
      }
    }
    cursor->batch_rows = rows_in_batch(facts->num_rows(), bytes);
    cursor->rows_left = facts->num_rows();
    cursor->origin = file_;
    if (other_leaves.empty()) return cursor;

    parquet::ArrowReaderProperties properties;
    properties.set_batch_size(cursor->batch_rows);
    cursor->file = open(properties, footer_);
    cursor->batches = must(cursor->file->GetRecordBatchReader({group}, other_leaves));
    return cursor;
  }

 private:
  /// Reads a page at a time, on the calling thread.
  std::unique_ptr<parquet::arrow::FileReader> open(
      parquet::ArrowReaderProperties properties,
      std::shared_ptr<parquet::FileMetaData> footer) const {
    parquet::ReaderProperties paging(pool());
    paging.enable_buffered_stream();
    paging.set_page_checksum_verification(true);
    properties.set_use_threads(false);
    properties.set_pre_buffer(false);
    // In nanoseconds, a date past 2262 would wrap around.
    properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    return must(parquet::arrow::FileReader::Make(
        pool(), parquet::ParquetFileReader::Open(bytes_, paging, std::move(footer)), properties));
  }

  std::shared_ptr<arrow::io::RandomAccessFile> bytes_;
  std::shared_ptr<parquet::arrow::FileReader> file_;
  std::shared_ptr<parquet::FileMetaData> footer_;
  std::shared_ptr<arrow::Schema> schema_;
};

/// Whether checking a slice of the column would check elements or a dictionary as a whole.
bool has_shared_parts(const arrow::Array& column) {
  return column.num_fields() > 0 || column.type_id() == arrow::Type::DICTIONARY;
}

/// Gives a mapped IPC file or stream in slices, so that a large record batch is never resident.
class IpcCursor final : public Cursor {
 public:
  IpcCursor(std::shared_ptr<arrow::Buffer> mapped, std::span<const int> columns)
      : mapped_(std::move(mapped)), columns_(columns.begin(), columns.end()) {
    if (std::string_view(*mapped_).starts_with("ARROW1")) {
      open_file(true);
    } else {
      stream_ = must(arrow::ipc::RecordBatchStreamReader::Open(bytes(), options(false)));
    }
  }

  std::shared_ptr<arrow::Schema> schema() const {
    return file_ ? file_->schema() : stream_->schema();
  }

  BatchPtr next() override {
    while (!whole_ || row_ == whole_->num_rows()) {
      if (!next_whole()) return nullptr;
    }
    // Pages that are still in use come back by themselves.
    ::madvise(const_cast<std::uint8_t*>(mapped_->data()), mapped_->size(), MADV_DONTNEED);
    BatchPtr slice = whole_->Slice(row_, slice_rows_);
    row_ += slice->num_rows();
    for (const auto& column : slice->columns()) {
      if (!has_shared_parts(*column)) must(column->ValidateFull());
    }
    return slice;
  }

 private:
  std::shared_ptr<arrow::io::BufferReader> bytes() const {
    return std::make_shared<arrow::io::BufferReader>(mapped_);
  }

  /// Asked for some columns of a file, Arrow copies them. Asked for all, it points into the
  /// mapping, but unpacks any that are compressed. So all are tried first, with no memory to use.
  arrow::ipc::IpcReadOptions options(bool in_place) const {
    static arrow::ProxyMemoryPool counted(pool());
    static arrow::CappedMemoryPool no_memory(&counted, 0);
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.use_threads = false;
    options.memory_pool = in_place ? &no_memory : pool();
    if (!in_place) options.included_fields = columns_;
    return options;
  }

  void open_file(bool in_place) {
    in_place_ = in_place;
    file_ = must(arrow::ipc::RecordBatchFileReader::Open(bytes(), options(in_place)));
  }

  BatchPtr next_of_file() {
    if (index_ == file_->num_record_batches()) return nullptr;
    arrow::Result<BatchPtr> batch = file_->ReadRecordBatch(index_);
    if (in_place_ && batch.status().IsOutOfMemory()) {
      open_file(false);
      batch = file_->ReadRecordBatch(index_);
    }
    ++index_;
    return must(std::move(batch));
  }

  bool next_whole() {
    whole_ = nullptr;
    whole_ = file_ ? next_of_file() : must(stream_->Next());
    if (!whole_) return false;
    // To Arrow, no included field means all of them.
    if (in_place_ || columns_.empty()) whole_ = must(whole_->SelectColumns(columns_));
    must(whole_->Validate());
    for (const auto& column : whole_->columns()) {
      if (has_shared_parts(*column)) must(column->ValidateFull());
    }
    row_ = 0;
    slice_rows_ = rows_in_batch(whole_->num_rows(),
                                static_cast<double>(arrow::util::TotalBufferSize(*whole_)));
    return true;
  }

  std::shared_ptr<arrow::Buffer> mapped_;
  std::vector<int> columns_;
  bool in_place_ = false;
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> file_;
  std::shared_ptr<arrow::RecordBatchReader> stream_;
  int index_ = 0;
  BatchPtr whole_;
  std::int64_t row_ = 0;
  std::int64_t slice_rows_ = 0;
};

class IpcInput final : public Input {
 public:
  explicit IpcInput(const char* path) {
    const auto file = must(arrow::io::MemoryMappedFile::Open(path, arrow::io::FileMode::READ));
    const std::int64_t size = must(file->GetSize());
    if (size == 0) throw std::runtime_error("the file is empty");
    mapped_ = must(file->ReadAt(0, size));
    must(file->Close());
  }

  std::shared_ptr<arrow::Schema> schema() const override { return IpcCursor(mapped_, {}).schema(); }
  std::unique_ptr<Cursor> read(int /*group*/, std::span<const int> columns) const override {
    return std::make_unique<IpcCursor>(mapped_, columns);
  }

 private:
  std::shared_ptr<arrow::Buffer> mapped_;
};

Fault open_input(Container container, const char* path, Input** input, ArrowSchema* schema) {
  return guarded([&] {
    std::unique_ptr<Input> opened;
    if (container == Container::Parquet) {
      opened = std::make_unique<ParquetInput>(path);
    } else {
      opened = std::make_unique<IpcInput>(path);
    }
    must(arrow::ExportSchema(*opened->schema(), schema));
    *input = opened.release();
  });
}

Fault statistics(const Input* input, int group, int column, std::int64_t* nulls, ArrowSchema* type,
                 ArrowArray* bounds) {
  return guarded([&] {
    const Statistics found = input->statistics(group, column);
    *nulls = found.nulls;
    if (!found.least) return;
    const auto builder = must(arrow::MakeBuilder(found.least->type, pool()));
    must(builder->AppendScalars({found.least, found.most}));
    must(arrow::ExportArray(*must(builder->Finish()), bounds, type));
  });
}

Fault open_cursor(const Input* input, int group, const int* columns, std::size_t count,
                  Cursor** cursor) {
  return guarded([&] { *cursor = input->read(group, {columns, count}).release(); });
}

Fault next_batch(Cursor* cursor, ArrowSchema* schema, ArrowArray* batch) {
  return guarded([&] {
    if (const BatchPtr next = cursor->next()) must(arrow::ExportRecordBatch(*next, batch, schema));
  });
}

}  // namespace

void add_reading(Table& table) {
  table.open_input = open_input;
  table.close_input = [](Input* input) { delete input; };
  table.group_count = [](const Input* input) { return input->group_count(); };
  table.group_rows = [](const Input* input, int group) { return input->group_rows(group); };
  table.statistics = statistics;
  table.open_cursor = open_cursor;
  table.next_batch = next_batch;
  table.close_cursor = [](Cursor* cursor) { delete cursor; };
}

}  // namespace headrace::arrow_module

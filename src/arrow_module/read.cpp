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
#include <parquet/file_reader.h>
#include <parquet/statistics.h>
#include <sys/mman.h>

#include <algorithm>
#include <span>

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
std::int64_t rows_in_batch(std::int64_t rows, std::int64_t bytes) {
  constexpr std::int64_t kMostRows = 8192;
  constexpr std::int64_t kBatchBytes = 1 << 20;
  const std::int64_t row_bytes = std::max<std::int64_t>(bytes / std::max<std::int64_t>(rows, 1), 1);
  return std::clamp<std::int64_t>(kBatchBytes / row_bytes, 1, kMostRows);
}

struct ParquetCursor final : Cursor {
  BatchPtr next() override {
    BatchPtr batch = must(batches->Next());
    rows_left -= batch ? batch->num_rows() : 0;
    if (batch ? rows_left < 0 : rows_left != 0) {
      throw std::runtime_error("a row group does not have as many rows as the footer says");
    }
    return batch;
  }

  std::unique_ptr<parquet::arrow::FileReader> file;
  std::unique_ptr<arrow::RecordBatchReader> batches;
  std::int64_t rows_left = 0;
};

void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const parquet::arrow::SchemaField& child : field.children) add_leaves(child, leaves);
}

/// Whether strings are quicker to read as indices. Arrow copies the dictionary for each batch, and
/// would add to it whatever the chunk holds as plain values.
bool has_small_dictionary(const parquet::ColumnChunkMetaData& chunk, std::int64_t rows) {
  constexpr std::int64_t kSmall = 4096;
  constexpr std::int64_t kMostIndexBytes = 2;
  return chunk.type() == parquet::Type::BYTE_ARRAY && chunk.has_dictionary_page() &&
         chunk.data_page_offset() - chunk.dictionary_page_offset() < kSmall &&
         chunk.total_uncompressed_size() < kSmall + (rows * kMostIndexBytes);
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
    parquet::ArrowReaderProperties properties;
    std::vector<int> leaves;
    for (const int column : columns) {
      const parquet::arrow::SchemaField& field = file_->manifest().schema_fields[column];
      add_leaves(field, leaves);
      if (field.is_leaf() &&
          has_small_dictionary(*facts->ColumnChunk(field.column_index), facts->num_rows())) {
        properties.set_read_dictionary(field.column_index, true);
      }
    }
    std::int64_t bytes = 0;
    for (const int leaf : leaves) bytes += facts->ColumnChunk(leaf)->total_uncompressed_size();
    properties.set_batch_size(rows_in_batch(facts->num_rows(), bytes));

    auto cursor = std::make_unique<ParquetCursor>();
    cursor->file = open(properties, footer_);
    cursor->batches = must(cursor->file->GetRecordBatchReader({group}, leaves));
    cursor->rows_left = facts->num_rows();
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
  std::unique_ptr<parquet::arrow::FileReader> file_;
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
    slice_rows_ = rows_in_batch(whole_->num_rows(), arrow::util::TotalBufferSize(*whole_));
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

#include <arrow/array/array_base.h>
#include <arrow/array/builder_base.h>
#include <arrow/array/util.h>
#include <arrow/array/validate.h>
#include <arrow/c/bridge.h>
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

#include <algorithm>
#include <span>
#include <vector>

#include "arrow_module/common.h"
#include "arrow_module/flat_column.h"
#include "arrow_module/unread_file.h"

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
  constexpr double kMaxRows = 8192;
  constexpr double kBatchBytes = 1 << 20;
  const double fitting = kBatchBytes * static_cast<double>(rows) / std::max(bytes, 1.0);
  return static_cast<std::int64_t>(std::clamp(fitting, 1.0, kMaxRows));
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
  explicit ParquetInput(FilePtr bytes)
      : bytes_(std::move(bytes)), file_(open(parquet::ArrowReaderProperties(), nullptr)) {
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

  FilePtr bytes_;
  std::shared_ptr<parquet::arrow::FileReader> file_;
  std::shared_ptr<parquet::FileMetaData> footer_;
  std::shared_ptr<arrow::Schema> schema_;
};

/// Whether a slice of the column would need elements or a dictionary as a whole.
bool has_shared_parts(const arrow::ArrayData& column) {
  return !column.child_data.empty() || column.dictionary;
}

/// Gives an IPC file or stream in slices, so that a large record batch is never resident.
class IpcCursor final : public Cursor {
 public:
  IpcCursor(FilePtr bytes, std::span<const int> columns)
      : bytes_(std::move(bytes)), columns_(columns.begin(), columns.end()) {
    open();
  }

  std::shared_ptr<arrow::Schema> schema() const {
    return file_ ? file_->schema() : stream_->schema();
  }

  BatchPtr next() override {
    while (row_ >= rows_) {
      if (!next_whole()) return nullptr;
    }
    const std::int64_t rows = std::min(slice_rows_, rows_ - row_);
    arrow::ArrayDataVector parts;
    for (const auto& column : whole_) {
      const bool is_shared = has_shared_parts(*column);
      parts.push_back(unread_ && !is_shared ? read_rows(*bytes_, *column, row_, rows)
                                            : column->Slice(row_, rows));
      if (!is_shared) must(arrow::MakeArray(parts.back())->ValidateFull());
    }
    row_ += rows;
    return arrow::RecordBatch::Make(chosen_, rows, std::move(parts));
  }

 private:
  /// Arrow would have to unpack, join or swap the buffers of some files. So it first gets no memory
  /// to use, and if it then fails, all that follows is read in earnest.
  void open() {
    static arrow::ProxyMemoryPool counted(pool());
    static arrow::CappedMemoryPool no_memory(&counted, 0);
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.use_threads = false;
    options.memory_pool = unread_ ? &no_memory : pool();
    if (!unread_) options.included_fields = columns_;

    const auto view = std::make_shared<IpcView>(bytes_);
    if (std::string_view(*must(view->ReadAt(0, 6))) == "ARROW1") {
      file_ = must(arrow::ipc::RecordBatchFileReader::Open(view, options));
    } else {
      stream_ = must(arrow::ipc::RecordBatchStreamReader::Open(view, options));
      for (int skipped = 0; skipped < index_; ++skipped) must(stream_->Next());
    }
    view->leave_bodies_unread(unread_);
  }

  arrow::Result<BatchPtr> read_batch() {
    if (!file_) return stream_->Next();
    return index_ == file_->num_record_batches() ? BatchPtr() : file_->ReadRecordBatch(index_);
  }

  static bool is_all_unread(const BatchPtr& batch) {
    return !batch || std::ranges::all_of(batch->column_data(),
                                         [](const auto& column) { return is_unread(*column); });
  }

  bool next_whole() {
    whole_.clear();
    arrow::Result<BatchPtr> read = read_batch();
    if (unread_ && (!read.ok() || !is_all_unread(*read))) {
      unread_ = false;
      open();
      read = read_batch();
    }
    BatchPtr batch = must(std::move(read));
    if (!batch) return false;
    ++index_;
    // To Arrow, no included field means all of them.
    if (unread_ || columns_.empty()) batch = must(batch->SelectColumns(columns_));
    chosen_ = batch->schema();
    row_ = 0;
    rows_ = batch->num_rows();
    double bytes = 0;
    for (std::shared_ptr<arrow::ArrayData> column : batch->column_data()) {
      if (column->length != rows_)
        throw std::runtime_error("the columns of a batch differ in length");
      const bool is_shared = has_shared_parts(*column);
      if (is_shared && unread_) column = read_whole(*bytes_, *column);
      if (is_shared || !unread_) must(arrow::internal::ValidateArray(*column));
      if (is_shared) must(arrow::internal::ValidateArrayFull(*column));
      bytes += static_cast<double>(arrow::util::TotalBufferSize(*column));
      whole_.push_back(std::move(column));
    }
    slice_rows_ = rows_in_batch(rows_, bytes);
    return true;
  }

  FilePtr bytes_;
  std::vector<int> columns_;
  /// Whether the flat columns of `whole_` are only places in the file.
  bool unread_ = true;
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> file_;
  std::shared_ptr<arrow::RecordBatchReader> stream_;
  int index_ = 0;
  std::shared_ptr<arrow::Schema> chosen_;
  arrow::ArrayDataVector whole_;
  std::int64_t rows_ = 0;
  std::int64_t row_ = 0;
  std::int64_t slice_rows_ = 0;
};

class IpcInput final : public Input {
 public:
  explicit IpcInput(FilePtr bytes) : bytes_(std::move(bytes)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return IpcCursor(bytes_, {}).schema(); }
  std::unique_ptr<Cursor> read(int /*group*/, std::span<const int> columns) const override {
    return std::make_unique<IpcCursor>(bytes_, columns);
  }

 private:
  FilePtr bytes_;
};

/// The readers of both formats ask only for ranges, so it has no position.
class HostReader final : public arrow::io::RandomAccessFile {
 public:
  explicit HostReader(HostFile host) : host_(host) {}

  using RandomAccessFile::ReadAt;
  arrow::Result<std::int64_t> ReadAt(std::int64_t offset, std::int64_t bytes, void* out) override {
    if (offset < 0 || bytes < 0) return arrow::Status::Invalid("a range of the file is negative");
    auto size = static_cast<std::size_t>(bytes);
    if (const Fault fault = host_.read(host_.file, offset, static_cast<char*>(out), &size))
      return arrow::Status::IOError(fault);
    return static_cast<std::int64_t>(size);
  }
  arrow::Result<BufferPtr> ReadAt(std::int64_t offset, std::int64_t bytes) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(bytes, pool()));
    ARROW_ASSIGN_OR_RAISE(bytes, ReadAt(offset, bytes, buffer->mutable_data()));
    ARROW_RETURN_NOT_OK(buffer->Resize(bytes));
    buffer->ZeroPadding();
    return buffer;
  }
  arrow::Result<std::int64_t> GetSize() override { return static_cast<std::int64_t>(host_.size); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  arrow::Status Seek(std::int64_t /*offset*/) override { return no_position(); }
  arrow::Result<std::int64_t> Tell() const override { return no_position(); }
  arrow::Result<BufferPtr> Read(std::int64_t /*bytes*/) override { return no_position(); }
  arrow::Result<std::int64_t> Read(std::int64_t /*bytes*/, void* /*out*/) override {
    return no_position();
  }

 private:
  static arrow::Status no_position() {
    return arrow::Status::NotImplemented("reading in sequence");
  }

  HostFile host_;
};

Fault open_input(Container container, HostFile file, Input** input, ArrowSchema* schema) {
  return guarded([&] {
    if (file.size == 0) throw std::runtime_error("the file is empty");
    const FilePtr bytes = std::make_shared<HostReader>(file);
    std::unique_ptr<Input> opened;
    if (container == Container::Parquet) {
      opened = std::make_unique<ParquetInput>(bytes);
    } else {
      opened = std::make_unique<IpcInput>(bytes);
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

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/array/validate.h>
#include <arrow/c/bridge.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "arrow_module/common.h"
#include "arrow_module/unread_file.h"

namespace headrace::arrow_module {

using BatchPtr = std::shared_ptr<arrow::RecordBatch>;

namespace {

/// How many of `rows` rows, which hold `bytes` in all, make a batch that stays in cache.
std::int64_t rows_in_batch(std::int64_t rows, double bytes) {
  constexpr double kMaxRows = 8192;
  constexpr double kBatchBytes = 1 << 20;
  const double fitting = kBatchBytes * static_cast<double>(rows) / std::max(bytes, 1.0);
  return static_cast<std::int64_t>(std::clamp(fitting, 1.0, kMaxRows));
}

/// Whether a slice of the column would need elements or a dictionary as a whole.
bool has_shared_parts(const arrow::ArrayData& column) {
  return !column.child_data.empty() || column.dictionary;
}

}  // namespace

/// Gives an IPC file or stream in slices, so that a large record batch is never resident.
class Cursor {
 public:
  Cursor(FilePtr bytes, std::span<const std::size_t> columns)
      : bytes_(std::move(bytes)), columns_(columns.begin(), columns.end()) {
    open();
  }

  std::shared_ptr<arrow::Schema> schema() const {
    return file_ ? file_->schema() : stream_->schema();
  }

  /// Null at the end.
  BatchPtr next() {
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

  std::uint64_t position() const {
    const double done =
        static_cast<double>(row_) / static_cast<double>(std::max<std::int64_t>(rows_, 1));
    return static_cast<std::uint64_t>(std::lerp(start_, end_, done));
  }

 private:
  /// Of the whole batch that was read last. Those of a file count as equal in size.
  double end_of_batch() const {
    constexpr double kEndMarker = 8;
    const auto size = static_cast<double>(*view_->GetSize());
    if (file_) return size * index_ / file_->num_record_batches();
    const auto end = static_cast<double>(*view_->Tell());
    return end + kEndMarker < size ? end : size;
  }

  /// Arrow would have to unpack, join or swap the buffers of some files. So it first gets no memory
  /// to use, and if it then fails, all that follows is read in earnest.
  void open() {
    static arrow::ProxyMemoryPool counted(pool());
    static arrow::CappedMemoryPool no_memory(&counted, 0);
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.use_threads = false;
    options.memory_pool = unread_ ? &no_memory : pool();
    if (!unread_) options.included_fields = columns_;

    view_ = std::make_shared<IpcView>(bytes_);
    if (std::string_view(*must(view_->ReadAt(0, 6))) == "ARROW1") {
      file_ = must(arrow::ipc::RecordBatchFileReader::Open(view_, options));
    } else {
      stream_ = must(arrow::ipc::RecordBatchStreamReader::Open(view_, options));
      for (int skipped = 0; skipped < index_; ++skipped) must(stream_->Next());
    }
    view_->leave_bodies_unread(unread_);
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
    start_ = std::exchange(end_, end_of_batch());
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
  std::shared_ptr<IpcView> view_;
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> file_;
  std::shared_ptr<arrow::RecordBatchReader> stream_;
  int index_ = 0;
  double start_ = 0;
  double end_ = 0;
  std::shared_ptr<arrow::Schema> chosen_;
  arrow::ArrayDataVector whole_;
  std::int64_t rows_ = 0;
  std::int64_t row_ = 0;
  std::int64_t slice_rows_ = 0;
};

namespace {

/// Arrow asks only for ranges, so it has no position.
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

Fault read_schema(HostFile file, ArrowSchema* schema) {
  return guarded([&] {
    if (file.size == 0) throw std::runtime_error("the file is empty");
    must(arrow::ExportSchema(*Cursor(std::make_shared<HostReader>(file), {}).schema(), schema));
  });
}

Fault open_cursor(HostFile file, const std::size_t* columns, std::size_t count, Cursor** cursor) {
  return guarded(
      [&] { *cursor = new Cursor(std::make_shared<HostReader>(file), {columns, count}); });
}

Fault next_batch(Cursor* cursor, ArrowSchema* schema, ArrowArray* batch) {
  return guarded([&] {
    if (const BatchPtr next = cursor->next()) must(arrow::ExportRecordBatch(*next, batch, schema));
  });
}

}  // namespace

void add_reading(Table& table) {
  table.read_schema = read_schema;
  table.open_cursor = open_cursor;
  table.next_batch = next_batch;
  table.position = [](const Cursor* cursor) { return cursor->position(); };
  table.close_cursor = [](Cursor* cursor) { delete cursor; };
}

}  // namespace headrace::arrow_module

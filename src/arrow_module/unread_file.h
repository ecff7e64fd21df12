// An IPC record batch may be larger than memory, and a mapping of its file would crash if that
// shrank. So Arrow is given the file with the bodies of its messages unread, only to say where each
// buffer lies. A few rows at a time are then read from those places.
#pragma once

#include <arrow/array/data.h>
#include <arrow/io/interfaces.h>

#include <cstdint>
#include <memory>

namespace headrace::arrow_module {

using BufferPtr = std::shared_ptr<arrow::Buffer>;
using FilePtr = std::shared_ptr<arrow::io::RandomAccessFile>;

/// A view of a file with a position of its own.
class IpcView final : public arrow::io::RandomAccessFile {
 public:
  explicit IpcView(FilePtr file);

  /// While this is set, buffers hold zeros in place of all but metadata, and take no memory.
  void leave_bodies_unread(bool unread) { unread_ = unread; }

  using RandomAccessFile::ReadAt;
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(std::int64_t position,
                                                       std::int64_t bytes) override;
  arrow::Result<std::int64_t> ReadAt(std::int64_t position, std::int64_t bytes, void* out) override;
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t bytes) override;
  arrow::Result<std::int64_t> Read(std::int64_t bytes, void* out) override;
  arrow::Status Seek(std::int64_t position) override;
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Result<std::int64_t> GetSize() override { return size_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  arrow::Result<std::shared_ptr<arrow::Buffer>> read(std::int64_t position, std::int64_t bytes,
                                                     std::int64_t metadata_bytes);

  FilePtr file_;
  std::int64_t size_;
  std::int64_t position_ = 0;
  bool unread_ = false;
  /// In a stream, a message's metadata follows its length.
  std::int32_t last_word_ = 0;
};

/// Whether each buffer is a place in the file, and none was made from one.
bool is_unread(const arrow::ArrayData& column);

/// Reads such a column: the given rows if it is flat. The result is yet to be validated.
std::shared_ptr<arrow::ArrayData> read_rows(arrow::io::RandomAccessFile& file,
                                            const arrow::ArrayData& column, std::int64_t first,
                                            std::int64_t rows);
std::shared_ptr<arrow::ArrayData> read_whole(arrow::io::RandomAccessFile& file,
                                             const arrow::ArrayData& column);

}  // namespace headrace::arrow_module

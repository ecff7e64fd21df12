#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "storage/local_file.h"

namespace headrace {

/// The folder in which a run spills. Thread-safe.
class SpillSpace {
 public:
  explicit SpillSpace(std::string folder) : folder_(std::move(folder)) {}

  const std::string& folder() const { return folder_; }

  /// A file with no name, private to the user, that vanishes when it is closed.
  LocalFile create_file() const;
  /// Such a file with `head`, and then all that is left of `pipe`.
  std::shared_ptr<const ReadFile> spool(std::string_view head, const ReadFile& pipe,
                                        const Checkpoint& waiting);

  void count_written(std::uint64_t bytes) {
    bytes_written_ += bytes;
    bytes_of_thread_ += bytes;
  }
  std::uint64_t bytes_written() const { return bytes_written_; }
  /// By the calling thread, to any space. It tells which step spilled.
  static std::uint64_t bytes_of_thread() { return bytes_of_thread_; }

 private:
  static inline thread_local std::uint64_t bytes_of_thread_ = 0;

  std::string folder_;
  std::atomic<std::uint64_t> bytes_written_ = 0;
};

/// Records of bytes on disk, each with a checksum, and compressed where that pays. Thread-safe.
/// It takes one file handle, and only from the first `append`.
class SpillFile {
 public:
  explicit SpillFile(SpillSpace& space) : space_(space) {}
  /// Writes a new file of the caller's. Call `flush` before others read it.
  SpillFile(SpillSpace& space, std::unique_ptr<WriteFile> file)
      : space_(space), output_(file.get()), file_(std::move(file)) {}
  /// Only reads such a file.
  SpillFile(SpillSpace& space, std::unique_ptr<ReadFile> file)
      : space_(space), file_(std::move(file)), end_(file_->size()), written_(end_.load()) {}

  /// Returns the record's place.
  std::uint64_t append(std::string_view bytes);
  /// Exactly the bytes that were appended. Raises if they have changed on disk.
  Buffer read(std::uint64_t place) const;
  /// Writes what `append` has held back.
  void flush() const;

  std::uint64_t size() const { return end_; }

 private:
  /// Compresses into `into` and returns the size, or 0 if the bytes are better left as they are.
  std::size_t compress(std::string_view bytes, Buffer& into);
  // These two need the mutex.
  void put(std::string_view bytes);
  void write_tail() const;

  bool read_at(std::uint64_t place, char* into, std::size_t size) const;
  [[noreturn]] void raise_damaged() const;

  SpillSpace& space_;
  mutable std::mutex mutex_;
  const WriteFile* output_ = nullptr;  ///< `file_`, if it may be written.
  std::unique_ptr<const ReadFile> file_;
  std::atomic<std::uint64_t> end_ = 0;
  mutable std::atomic<std::uint64_t> written_ = 0;
  /// The file's last chunk, which holds the bytes from `written_` to `end_`.
  Buffer tail_;
  /// After a record that compressed badly, this many more are not even tried.
  std::atomic<int> untried_ = 0;
};

}  // namespace headrace

#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "storage/local_file.h"

namespace headrace {

/// The folder in which a run spills. Thread-safe.
class SpillSpace {
 public:
  explicit SpillSpace(std::string folder) : folder_(std::move(folder)) {}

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

}  // namespace headrace

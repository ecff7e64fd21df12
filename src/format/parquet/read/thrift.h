// Thrift's compact protocol, read from a range of a file a window at a time. So a footer of any
// size takes little memory, and nothing is allocated for a count before its bytes are there.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "format/parquet/metadata.h"
#include "format/parquet/read/damage.h"
#include "storage/input_file.h"

namespace headrace::parquet {

/// The bytes of a file that were read last. For one thread.
class FileWindow {
 public:
  explicit FileWindow(const VersionedFile& file) : file_(file) {}

  /// At least `bytes` from `offset`, with padding, until the next call. If it has to read, it takes
  /// `ahead` more.
  std::string_view view(std::uint64_t offset, std::size_t bytes, std::size_t ahead = 0);
  /// Frees its memory.
  void release() {
    buffer_ = {};
    size_ = 0;
  }

 private:
  const VersionedFile& file_;
  Buffer buffer_;
  std::uint64_t start_ = 0;
  std::size_t size_ = 0;
};

/// It stands at a value, which one of the methods reads. A value of another type is Damage.
class ThriftReader {
 public:
  /// Starts at a struct. `step` is how much it reads at a time. Nothing else may use the window.
  ThriftReader(FileWindow& window, std::uint64_t offset, std::uint64_t end, std::size_t step)
      : window_(window), view_end_(offset), end_(end), step_(step) {}

  std::uint64_t offset() const { return view_end_ - static_cast<std::uint64_t>(last_ - next_); }

  bool flag();
  std::int64_t integer();
  /// A size, a count or an offset, which is never negative.
  std::uint64_t count();
  std::string bytes();
  /// Passes over a binary value, and returns its size. It ends at `offset()`.
  std::uint64_t skip_bytes();

  /// Calls `on_field(id)` at each field of a struct. One that it does not read is passed over.
  template <class OnField>
  void fields(const OnField& on_field) {
    enter(Wire::Struct);
    for (int id = 0; next_field(id); skip_unread()) on_field(id);
    --depth_;
  }

  /// The same for each item of a list.
  template <class OnItem>
  void items(const OnItem& on_item) {
    enter(Wire::List);
    const auto [size, wire] = list_header();
    for (std::uint64_t i = 0; i < size; ++i) {
      next_item(wire);
      on_item();
      skip_unread();
    }
    --depth_;
  }

 private:
  std::uint8_t byte() {
    if (next_ == last_) refill();
    return static_cast<std::uint8_t>(*next_++);
  }
  void refill();
  std::uint64_t varint();
  void advance(std::uint64_t bytes);
  void expect(Wire wire);
  void enter(Wire wire);
  bool next_field(int& id);
  std::pair<std::uint64_t, Wire> list_header();
  void next_item(Wire wire);
  void skip_unread();
  void skip_struct();
  void skip_map();

  FileWindow& window_;
  const char* next_ = nullptr;
  const char* last_ = nullptr;
  std::uint64_t view_end_;  // The offset of `last_`.
  std::uint64_t end_;
  std::size_t step_;
  Wire unread_ = Wire::Struct;  // `Stop` once the value has been read.
  int depth_ = 0;
};

}  // namespace headrace::parquet

// Raw memory for columns, text and I/O.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

namespace headrace {

/// This many bytes past the end of a Buffer may be read or overwritten, so that kernels can work
/// in whole words without a tail loop.
inline constexpr std::size_t kPadding = 64;

/// A Buffer of this size fills one huge page.
inline constexpr std::size_t kHugePageBuffer = (std::size_t{2} << 20) - kPadding;

/// Copies padded text to padded room, and returns the end.
inline char* copy_text(char* out, std::string_view text) {
  constexpr std::size_t kShort = 32;
  std::memcpy(out, text.data(), kShort);
  if (text.size() > kShort) [[unlikely]] {
    std::memcpy(out + kShort, text.data() + kShort, text.size() - kShort);
  }
  return out + text.size();
}

/// Uninitialised bytes, aligned for any scalar and followed by padding. Large buffers come straight
/// from the system and go back to it, so that freeing them lowers resident memory.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size);
  Buffer(Buffer&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Buffer();

  char* data() const { return data_; }
  std::size_t size() const { return size_; }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }

  /// Keeps the bytes that still fit. The data may move.
  void resize(std::size_t size);

 private:
  char* data_ = nullptr;
  std::size_t size_ = 0;
};

/// Bytes that grow at the end.
class ByteWriter {
 public:
  /// Room for at least `bytes` more, valid until the next call. Follow with `commit`.
  char* reserve(std::size_t bytes) {
    if (buffer_.size() - size_ <= bytes) grow(bytes);
    return buffer_.data() + size_;
  }
  /// `end` is one past the last byte written into the reserved room.
  void commit(const char* end) { size_ = static_cast<std::size_t>(end - buffer_.data()); }

  void append(std::string_view bytes) {
    if (bytes.empty()) return;
    std::memcpy(reserve(bytes.size()), bytes.data(), bytes.size());
    size_ += bytes.size();
  }
  void append(char byte) {
    *reserve(1) = byte;
    ++size_;
  }
  /// The object's bytes as they stand in memory.
  template <class T>
  void append_raw(const T& value) {
    append({reinterpret_cast<const char*>(&value), sizeof(T)});
  }

  char* data() { return buffer_.data(); }
  std::string_view view() const { return {buffer_.data(), size_}; }
  std::size_t size() const { return size_; }
  std::size_t capacity() const { return buffer_.size(); }
  void truncate(std::size_t size) { size_ = size; }
  void clear() { size_ = 0; }
  /// Hands over the memory, of which the first `size()` bytes are written.
  Buffer release() {
    size_ = 0;
    return std::move(buffer_);
  }

 private:
  void grow(std::size_t bytes);

  Buffer buffer_;
  std::size_t size_ = 0;
};

/// Padded text that never moves, and is freed all at once.
class TextArena {
 public:
  char* allocate(std::size_t bytes) {
    if (bytes >= left_) add_block(bytes);
    left_ -= bytes;
    return std::exchange(next_, next_ + bytes);
  }
  /// Returns the unused end of the last allocation.
  void give_back(std::size_t bytes) {
    next_ -= bytes;
    left_ += bytes;
  }
  std::string_view copy(std::string_view text) {
    char* place = allocate(text.size());
    if (!text.empty()) std::memcpy(place, text.data(), text.size());
    return {place, text.size()};
  }
  std::size_t bytes() const { return bytes_; }

 private:
  void add_block(std::size_t at_least);

  std::vector<Buffer> blocks_;
  char* next_ = nullptr;
  std::size_t left_ = 0;
  std::size_t bytes_ = 0;
};

// Tuning the C allocator to the memory limit. What it keeps for reuse counts as resident, and what
// it gives back must be faulted in again.

/// Measures the process. The caller supplies it, as this layer cannot read files.
using ResidentBytes = std::uint64_t (*)();

/// Lets the allocator keep as much as that limit can afford. Call it before threads start.
void fit_allocator_to(std::uint64_t memory_limit, unsigned threads, ResidentBytes resident_bytes);

/// For an engine inside another program: from now on no setting of the allocator is changed, and a
/// limit counts from what is resident when a run starts.
void share_allocator_with_host();

}  // namespace headrace

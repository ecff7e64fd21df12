#include "base/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "base/allocator.h"

namespace headrace {
namespace {

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
// The sanitizer guards only what malloc gave.
constexpr std::size_t kMappedSize = ~std::size_t{0};
#else
constexpr std::size_t kMappedSize = std::size_t{2} << 20;
#endif

char* checked(void* memory) {
  if (memory == nullptr || memory == MAP_FAILED) throw std::bad_alloc();
  return static_cast<char*>(memory);
}

}  // namespace

Buffer::Buffer(std::size_t size) : size_(size) {
  if (size < kMappedSize) {
    data_ = checked(std::malloc(size + kPadding));
    return;
  }
  make_room_for(size);
  data_ = checked(
      ::mmap(nullptr, size + kPadding, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ::madvise(data_, size + kPadding, MADV_HUGEPAGE);
}

Buffer::~Buffer() {
  if (size_ < kMappedSize) {
    std::free(data_);
  } else {
    ::munmap(data_, size_ + kPadding);
  }
}

void Buffer::resize(std::size_t size) {
  if (size_ >= kMappedSize && size >= kMappedSize) {
    data_ = checked(::mremap(data_, size_ + kPadding, size + kPadding, MREMAP_MAYMOVE));
    size_ = size;
    return;
  }
  Buffer resized(size);
  if (data_ != nullptr) std::memcpy(resized.data_, data_, std::min(size, size_));
  *this = std::move(resized);
}

void ByteWriter::grow(std::size_t bytes) {
  constexpr std::size_t kSmallest = 256;
  buffer_.resize(std::max({size_ + bytes + 1, 2 * buffer_.size(), kSmallest}));
}

void TextArena::add_block(std::size_t at_least) {
  constexpr std::size_t kSmallest = 256;
  constexpr std::size_t kLargest = std::size_t{256} << 10;
  // A first request is often for all that the arena will ever hold.
  left_ = std::max(at_least + 1, std::clamp(bytes_, kSmallest, kLargest));
  next_ = blocks_.emplace_back(left_).data();
  bytes_ += left_;
}

}  // namespace headrace

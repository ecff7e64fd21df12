#include "base/buffer.h"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <limits>
#include <new>

#include "base/memory.h"

namespace headrace {
namespace {

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
// The sanitizer guards only what malloc gave.
constexpr std::size_t kMappedSize = ~std::size_t{0};
#else
constexpr std::size_t kMappedSize = kHugePageBuffer;
#endif

std::atomic<std::uint64_t> trim_above = std::numeric_limits<std::uint64_t>::max();

std::atomic<ResidentBytes> gauge = nullptr;
std::atomic<bool> is_shared = false;

/// Returns free memory to the system, if `bytes` more would bring the process close to its limit.
void make_room_for(std::size_t bytes) {
  const ResidentBytes resident_bytes = gauge;
  if (resident_bytes != nullptr && resident_bytes() + bytes > trim_above) ::malloc_trim(0);
}

/// Small blocks add up too, but measuring is a system call, so each thread does it now and then.
void count_small_block(std::size_t bytes) {
  thread_local std::uint64_t unmeasured = 0;
  unmeasured += bytes;
  if (unmeasured > trim_above.load(std::memory_order_relaxed) / 64)
    make_room_for(std::exchange(unmeasured, 0));
}

char* checked(void* memory) {
  if (memory == nullptr || memory == MAP_FAILED) throw std::bad_alloc();
  return static_cast<char*>(memory);
}

}  // namespace

Buffer::Buffer(std::size_t size) : size_(size) {
  if (size < kMappedSize) {
    count_small_block(size);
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

void share_allocator_with_host() { is_shared = true; }

void fit_allocator_to(std::uint64_t memory_limit, unsigned threads, ResidentBytes resident_bytes) {
  gauge = resident_bytes;
  if (is_shared) {
    // Freeing a mapped block, as any large array does, makes glibc keep blocks up to that size.
    void* volatile block = std::malloc(std::clamp(memory_limit / 64, kMegabyte, 16 * kMegabyte));
    std::free(block);
    trim_above = resident_bytes() + (memory_limit / 8 * 7);
    return;
  }
  const auto set = [](int option, std::uint64_t bytes) {
    ::mallopt(option, static_cast<int>(std::clamp(bytes, 2 * kMegabyte, 32 * kMegabyte)));
  };
  set(M_MMAP_THRESHOLD, memory_limit / 32);
  // For the heap of each thread.
  set(M_TRIM_THRESHOLD, memory_limit / 4 / threads);
  // Under a small limit, a few blocks that nobody counts are more than an eighth.
  trim_above =
      memory_limit - std::min(std::max(memory_limit / 8, 10 * kMegabyte), memory_limit / 4);
}

}  // namespace headrace

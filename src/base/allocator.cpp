#include "base/allocator.h"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <limits>

#include "base/memory.h"

namespace headrace {
namespace {

std::atomic<std::uint64_t> trim_above = std::numeric_limits<std::uint64_t>::max();

std::atomic<ResidentBytes> gauge = nullptr;
std::atomic<bool> is_shared = false;

}  // namespace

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
  trim_above = memory_limit / 8 * 7;
}

void make_room_for(std::size_t bytes) {
  const ResidentBytes resident_bytes = gauge;
  if (resident_bytes != nullptr && resident_bytes() + bytes > trim_above) ::malloc_trim(0);
}

}  // namespace headrace

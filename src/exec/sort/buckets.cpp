#include "exec/sort/buckets.h"

#include <algorithm>
#include <utility>

namespace headrace {
namespace {

constexpr std::size_t kBucketPageBytes = 8 * kKilobyte;
/// A longer row would leave too much of a page empty.
constexpr std::size_t kLongestScatteredRow = kBucketPageBytes / 8;
/// A bucket is sorted whole, so it must stay near the size of the cache.
constexpr std::size_t kMaxBucketBytes = 2 * kMegabyte;
constexpr std::size_t kSampledRows = 32 * Buckets::kCount;

std::vector<SortEntry> sorted_sample(std::string_view rows, std::size_t row_count) {
  const std::size_t stride = (row_count / kSampledRows) + 1;
  std::vector<SortEntry> sample;
  PackedRow row(rows.data());
  for (std::size_t i = 0; i < row_count; ++i, row = row.next()) {
    if (i % stride == 0) sample.push_back(SortEntry::of(row));
  }
  std::vector<SortEntry> scratch(sample.size());
  radix_sort(sample, scratch.data());
  return sample;
}

/// Whether early and late rows mingle once they are sorted. Otherwise the keys drift, and the rows
/// to come will crowd into a few buckets.
bool is_well_mixed(std::span<const SortEntry> sample, const char* middle) {
  std::size_t changes = 0;
  for (std::size_t i = 1; i < sample.size(); ++i)
    changes += (sample[i - 1].row.start() < middle) != (sample[i].row.start() < middle) ? 1 : 0;
  return changes > sample.size() / 4;
}

/// None is longer than a word, and the first is empty.
std::vector<std::string> bucket_fences(std::span<const SortEntry> sample) {
  std::vector<std::string> fences(1);
  PackedRow last = sample.front().row;
  for (std::size_t bucket = 1; bucket < Buckets::kCount; ++bucket) {
    const std::size_t place = bucket * sample.size() / Buckets::kCount;
    const PackedRow row = sample[place].row;
    if (row.word(0) == last.word(0)) continue;
    const PackedRow before = sample[place - 1].row;
    fences.push_back(shortest_fence(before.word(0) == row.word(0) ? last : before, row));
    last = row;
  }
  return fences;
}

}  // namespace

std::size_t Buckets::least_bytes(unsigned threads) {
  return std::max(kShelves * kHugePageBuffer, 2 * kCount * kBucketPageBytes * threads);
}

std::unique_ptr<Buckets> Buckets::from_sample(std::string_view rows, std::size_t row_count,
                                              MemoryAccount& account) {
  if (row_count < 8 * kCount || rows.size() / row_count > kLongestScatteredRow) return nullptr;
  const std::vector<SortEntry> sample = sorted_sample(rows, row_count);
  if (!is_well_mixed(sample, rows.data() + (rows.size() / 2))) return nullptr;
  std::vector<std::string> fences = bucket_fences(sample);
  if (fences.size() < kCount / 4) return nullptr;
  return std::make_unique<Buckets>(std::move(fences), account);
}

Buckets::Buckets(std::vector<std::string> fences, MemoryAccount& account)
    : run_{{}, Reservation(account)} {
  words_.fill(~std::uint64_t{0});
  for (std::string& fence : fences) {
    words_[run_.blocks.size()] = first_word(fence);
    run_.blocks.push_back({.fence = std::move(fence)});
  }
}

void Buckets::find(const Chunk<std::uint64_t>& words, Chunk<std::size_t>& buckets) const {
  // Each step of a search waits for the one before, so several go on side by side.
  constexpr std::size_t kAtOnce = 8;
  const std::size_t last = run_.blocks.size() - 1;
  for (std::size_t first = 0; first < words.size(); first += kAtOnce) {
    std::array<std::size_t, kAtOnce> found{};
#pragma GCC unroll 16
    for (std::size_t step = kCount / 2; step > 0; step /= 2) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kAtOnce; ++i)
        found[i] += words_[found[i] + step] <= words[first + i] ? step : 0;
    }
    for (std::size_t i = 0; i < kAtOnce; ++i) buckets[first + i] = std::min(found[i], last);
  }
}

char* Buckets::new_page(std::size_t bucket) {
  const std::scoped_lock lock(mutex_);
  PackedBlock& block = run_.blocks[bucket];
  Shelf& shelf = shelves_[bucket * kShelves / run_.blocks.size()];
  if (block.bytes >= kMaxBucketBytes) return nullptr;
  if (shelf.unused.size() < kBucketPageBytes) {
    if (!run_.reservation.try_resize(run_.reservation.bytes() + kHugePageBuffer)) return nullptr;
    // A page has its own padding, so the last one may take the buffer's.
    shelf.unused = {shelf.memory->add(kHugePageBuffer), kHugePageBuffer + kPadding};
  }
  block.memory = shelf.memory;
  return std::exchange(shelf.unused, shelf.unused.subspan(kBucketPageBytes)).data();
}

void Buckets::add_page(std::size_t bucket, std::string_view rows, std::size_t row_count) {
  const std::scoped_lock lock(mutex_);
  PackedBlock& block = run_.blocks[bucket];
  block.pages.push_back(rows);
  block.bytes += rows.size();
  block.rows += row_count;
}

PackedRun Buckets::take_run() {
  std::erase_if(run_.blocks, [](const PackedBlock& block) { return block.rows == 0; });
  shelves_ = {};
  return std::move(run_);
}

/// It works in passes over a few rows, so that no row waits for the one before it to be stored.
std::size_t Scatterer::scatter(ByteWriter& rows, std::size_t offset) {
  ++call_;
  const char* const end = rows.data() + rows.size();
  char* kept = rows.data() + offset;
  std::size_t kept_rows = 0;
  Buckets::Chunk<std::uint64_t> words{};
  Buckets::Chunk<std::size_t> sizes;
  Buckets::Chunk<std::size_t> buckets;
  Buckets::Chunk<char*> places;
  for (const char* next = kept; next != end;) {
    std::size_t count = 0;
    for (const char* at = next; at != end && count < words.size(); at += sizes[count++]) {
      const PackedRow row(at);
      words[count] = row.word(0);
      sizes[count] = static_cast<std::size_t>(row.end() - at);
    }
    buckets_.find(words, buckets);
    for (std::size_t i = 0; i < count; ++i) places[i] = take_room(buckets[i], sizes[i]);
    for (std::size_t i = 0; i < count; next += sizes[i++]) {
      if (places[i] != nullptr) {
        copy_padded(places[i], next, sizes[i]);
      } else {
        std::memmove(std::exchange(kept, kept + sizes[i]), next, sizes[i]);
        ++kept_rows;
      }
    }
  }
  rows.commit(kept);
  return kept_rows;
}

inline char* Scatterer::take_room(std::size_t bucket, std::size_t size) {
  constexpr std::size_t kBytesAhead = 128;
  Page& page = pages_[bucket];
  if (page.filled + size > page.capacity && (size > kLongestScatteredRow || !turn_page(bucket)))
    return nullptr;
  char* const room = page.start + page.filled;
  // The processor cannot follow so many streams by itself.
  __builtin_prefetch(room + kBytesAhead, 1);
  page.filled += size;
  ++page.rows;
  return room;
}

void Scatterer::finish() {
  for (std::size_t bucket = 0; bucket < pages_.size(); ++bucket) close_page(bucket);
}

bool Scatterer::turn_page(std::size_t bucket) {
  Page& page = pages_[bucket];
  if (page.refused_in == call_) return false;
  close_page(bucket);
  page.start = buckets_.new_page(bucket);
  if (page.start == nullptr) {
    page.refused_in = call_;
    return false;
  }
  page.capacity = kBucketPageBytes - kPadding;
  return true;
}

void Scatterer::close_page(std::size_t bucket) {
  const Page page = std::exchange(pages_[bucket], {});
  if (page.rows > 0) buckets_.add_page(bucket, {page.start, page.filled}, page.rows);
}

}  // namespace headrace

// Most significant digit first. A digit is not a byte but a share of the range that a group's words
// span, so bits that all of them have in common cost no pass.
#include "exec/sort/packed_row.h"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

namespace headrace {
namespace {

constexpr std::size_t kFewEntries = 12;
/// A group in the cache can have a bucket for each entry, so dense keys such as positions are
/// placed in one pass. A larger one can be dealt to only so many places at speed.
constexpr int kMaxDigitBits = 15;
constexpr int kDigitBitsPastCache = 11;

/// Entries that agree in their first `depth` bytes, and whose words hold the next eight.
struct Group {
  std::span<SortEntry> entries;
  std::size_t depth;
};

bool precedes(const SortEntry& a, const SortEntry& b, std::size_t depth) {
  return a.word != b.word ? a.word < b.word : a.row.precedes(b.row, depth + PackedRow::kWordBytes);
}

bool is_sorted(std::span<const SortEntry> entries, std::size_t depth) {
  for (std::size_t i = 1; i < entries.size(); ++i) {
    if (precedes(entries[i], entries[i - 1], depth)) return false;
  }
  return true;
}

void insertion_sort(std::span<SortEntry> entries, std::size_t depth) {
  for (std::size_t i = 1; i < entries.size(); ++i) {
    const SortEntry entry = entries[i];
    std::size_t place = i;
    for (; place > 0 && precedes(entry, entries[place - 1], depth); --place) {
      entries[place] = entries[place - 1];
    }
    entries[place] = entry;
  }
}

struct WordRange {
  std::uint64_t low;
  std::uint64_t high;
};

/// Moves on to the first word in which the group's entries differ.
WordRange skip_shared_words(Group& group) {
  for (;;) {
    WordRange range{group.entries[0].word, group.entries[0].word};
    for (const SortEntry& entry : group.entries) {
      range = {std::min(range.low, entry.word), std::max(range.high, entry.word)};
    }
    if (range.low != range.high) return range;
    group.depth += PackedRow::kWordBytes;
    for (SortEntry& entry : group.entries) entry.word = entry.row.word(group.depth);
  }
}

/// Sorts the group by one digit. Small buckets are finished, and large ones added to `pending`.
void split(Group group, SortEntry* scratch, std::vector<Group>& pending) {
  const auto [low, high] = skip_shared_words(group);
  const std::span<SortEntry> entries = group.entries;
  const int bits = std::min(
      std::bit_width(entries.size()) + 1,
      std::bit_width(entries.size()) > kMaxDigitBits ? kDigitBitsPastCache : kMaxDigitBits);
  const int shift = std::max(std::bit_width(high - low) - bits, 0);
  const std::size_t buckets = ((high - low) >> shift) + 1;

  std::array<std::uint32_t, std::size_t{1} << kMaxDigitBits> places;
  std::fill_n(places.begin(), buckets, 0);
  for (const SortEntry& entry : entries) ++places[(entry.word - low) >> shift];
  const std::size_t first_large = pending.size();
  std::uint32_t start = 0;
  for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
    const std::uint32_t count = places[bucket];
    if (count > kFewEntries) pending.push_back({entries.subspan(start, count), group.depth});
    places[bucket] = start;
    start += count;
  }
  std::ranges::copy(entries, scratch);
  for (const SortEntry& entry : std::span(scratch, entries.size())) {
    entries[places[(entry.word - low) >> shift]++] = entry;
  }

  // One pass finishes all the small buckets that lie between two large ones.
  SortEntry* small = entries.data();
  for (const Group& large : std::span(pending).subspan(first_large)) {
    insertion_sort({small, large.entries.data()}, group.depth);
    small = large.entries.data() + large.entries.size();
  }
  insertion_sort({small, entries.data() + entries.size()}, group.depth);
}

}  // namespace

void radix_sort(std::span<SortEntry> entries, SortEntry* scratch) {
  if (entries.size() <= kFewEntries) return insertion_sort(entries, 0);
  if (is_sorted(entries, 0)) return;
  std::vector<Group> pending{{entries, 0}};
  while (!pending.empty()) {
    const Group group = pending.back();
    pending.pop_back();
    split(group, scratch, pending);
  }
}

}  // namespace headrace

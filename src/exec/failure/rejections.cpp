#include "exec/failure/rejections.h"

#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "column/codec.h"
#include "column/decimal.h"
#include "column/print.h"
#include "exec/memory_shares.h"

namespace headrace {
namespace {

/// Values that are equal have the same text, also where a Merge has converted one of them.
std::string key_text(const Value& value) {
  if (value.kind() == Kind::Decimal)
    return to_text(Value(decimal::normalised(value.as<Decimal>())));
  if (value.kind() == Kind::Float && value.as<double>() == 0) return "0";
  return to_text(value);
}

template <class T>
void add_sorted(std::vector<T>& sorted, std::vector<T> more) {
  if (more.size() > sorted.size()) sorted.swap(more);
  sorted.insert(sorted.end(), more.begin(), more.end());
  std::sort(sorted.begin(), sorted.end());
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
}

}  // namespace

std::optional<GroupId> group_of_key(NodeId source, std::span<const Value> key) {
  ByteWriter bytes;
  for (const Value& part : key) {
    const std::string text = key_text(part);
    if (text.empty()) return std::nullopt;
    encode_text(text, bytes);
  }
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.view().data(), bytes.size(), source);
  return GroupId{hash.high64, hash.low64};
}

GroupId group_of_file(std::uint32_t file) { return {0, file}; }

Rejections::Rejections(SpillSpace& spill, bool force_spill)
    : memory_(kDeadLetterMemory, force_spill), store_(spill, memory_) {}

void Rejections::add(FailedGroups found) {
  add_sorted(all_.groups, std::move(found.groups));
  add_sorted(all_.causes, std::move(found.causes));
  add_sorted(all_.oversize, std::move(found.oversize));
  all_.letters.add(found.letters);
  ++rounds_;
}

bool Rejections::rejects(GroupId group) const {
  return std::ranges::binary_search(all_.groups, group);
}

bool Rejections::is_cause(std::int64_t origin) const {
  return std::ranges::binary_search(all_.causes, origin);
}

bool Rejections::starts_oversize_group(std::int64_t origin) const {
  return std::ranges::binary_search(all_.oversize, origin);
}

}  // namespace headrace

#include "exec/hash/key_filter.h"

#include <algorithm>
#include <bit>

#include "base/memory.h"
#include "exec/hash/key_table.h"
#include "format/reader.h"

namespace headrace {
namespace {

constexpr std::uint64_t kWordBits = 64;

/// For ints and dates. Distances between the results are those between the values.
std::uint64_t as_number(std::int64_t value) { return static_cast<std::uint64_t>(value); }
std::uint64_t as_number(Date value) { return as_number(std::int64_t{value.days}); }
std::uint64_t as_number(const Value& value) {
  return value.kind() == Kind::Date ? as_number(value.as<Date>())
                                    : as_number(value.as<std::int64_t>());
}

void with_numbers(const Column& keys, const auto& use) {
  keys.kind() == Kind::Date ? use(keys.values<Date>()) : use(keys.values<std::int64_t>());
}

/// How many bits a bitmap would have, or 0 if it would be too sparse.
std::uint64_t bitmap_width(std::size_t rows, const KeyExtent& range) {
  constexpr std::uint64_t kBitsPerKey = 256;
  constexpr std::uint64_t kBitsInCache = 8 * kMegabyte;
  constexpr std::uint64_t kBitsPerRareKey = 1 << 17;
  if (range.least.kind() != Kind::Int && range.least.kind() != Kind::Date) return 0;
  const std::uint64_t distance = as_number(range.most) - as_number(range.least);
  const std::uint64_t most =
      std::max(rows * kBitsPerKey, std::min(rows * kBitsPerRareKey, kBitsInCache));
  return distance < most ? distance + 1 : 0;
}

std::size_t words_for(std::size_t rows, std::uint64_t width) {
  constexpr std::size_t kKeysPerWord = 5;
  // The last word has a clear bit for all that lies outside the range.
  return width > 0 ? (width / kWordBits) + 1 : std::bit_ceil((rows / kKeysPerWord) + 1);
}

/// All of a key's bits lie in one word, so that a test costs one cache miss.
std::uint64_t bloom_bits(std::uint64_t hash) {
  const auto bit = [&](int shift) { return std::uint64_t{1} << ((hash >> shift) % kWordBits); };
  return bit(40) | bit(46) | bit(52) | bit(58);
}

std::vector<std::uint64_t> hashes_of(const Column& keys) {
  std::vector<std::uint64_t> hashes(keys.size());
  hash_keys({&keys, 1}, hashes);
  return hashes;
}

}  // namespace

KeyExtent KeyExtent::of(const Column& keys) {
  // Statistics leave out NaN, which is a key.
  if (keys.size() == 0 || is_boxed(keys.kind()) || keys.kind() == Kind::Float) return {};
  return visit_kind(keys.kind(), [&]<class T>(std::type_identity<T>) -> KeyExtent {
    if constexpr (std::is_same_v<T, std::int64_t> || std::is_same_v<T, Date> ||
                  std::is_same_v<T, Text> || std::is_same_v<T, DateTime> ||
                  std::is_same_v<T, Decimal>) {
      // What a null row holds can only widen it.
      const std::span<const T> values = keys.values<T>();
      T least = values.front();
      T most = least;
      for (const T& value : values) {
        least = value < least ? value : least;
        most = most < value ? value : most;
      }
      Column ends = Column::allocate(keys.kind(), 2);
      std::ranges::copy(std::array{least, most}, ends.mutable_values<T>().begin());
      return {ends.value(0), ends.value(1)};
    }
    return {};
  });
}

void KeyExtent::add(const KeyExtent& other) {
  if (other.least.is_null()) return;
  if (least.is_null() || std::is_lt(compare(other.least, least))) least = other.least;
  if (most.is_null() || std::is_gt(compare(other.most, most))) most = other.most;
}

KeyFilter::KeyFilter(std::size_t rows, KeyExtent range)
    : range_(std::move(range)),
      is_empty_(rows == 0),
      width_(bitmap_width(rows, range_)),
      words_(words_for(rows, width_)) {}

std::size_t KeyFilter::bytes_for(std::size_t rows, const KeyExtent& range) {
  return words_for(rows, bitmap_width(rows, range)) * sizeof(std::uint64_t);
}

void KeyFilter::add(const Column& keys) {
  if (width_ == 0) {
    for (const std::uint64_t hash : hashes_of(keys))
      words_[hash & (words_.size() - 1)] |= bloom_bits(hash);
    return;
  }
  with_numbers(keys, [this, least = as_number(range_.least)](const auto values) {
    for (const auto value : values) {
      const std::uint64_t bit = as_number(value) - least;
      if (bit < width_) words_[bit / kWordBits] |= std::uint64_t{1} << (bit % kWordBits);
    }
  });
}

std::vector<std::uint8_t> KeyFilter::test(const Column& keys) const {
  std::vector<std::uint8_t> found(keys.size());
  std::uint8_t* __restrict const out = found.data();
  const std::uint64_t* const words = words_.data();
  if (width_ == 0) {
    const std::vector<std::uint64_t> hashes = hashes_of(keys);
    const std::size_t mask = words_.size() - 1;
    for (std::size_t row = 0; row < hashes.size(); ++row)
      out[row] = (bloom_bits(hashes[row]) & ~words[hashes[row] & mask]) == 0 ? 1 : 0;
  } else {
    with_numbers(keys, [=, least = as_number(range_.least), width = width_](const auto values) {
      for (std::size_t row = 0; row < values.size(); ++row) {
        const std::uint64_t bit = std::min(as_number(values[row]) - least, width);
        out[row] = (words[bit / kWordBits] >> (bit % kWordBits)) & 1;
      }
    });
  }
  if (const std::uint8_t* const nulls = keys.null_mask()) {
    for (std::size_t row = 0; row < found.size(); ++row) out[row] &= nulls[row] ^ 1;
  }
  return found;
}

std::vector<Row> KeyFilter::select(const Encoded& keys) const {
  const bool by_code = keys.is_dictionary();
  const std::vector<std::uint8_t> found = test(by_code ? keys.values : keys.flat());
  Column passes = Column::allocate(Kind::Bool, keys.size());
  const std::span<bool> out = passes.mutable_values<bool>();
  if (by_code) {
    std::ranges::transform(*keys.codes, out.begin(), [&](Row code) { return found[code] != 0; });
  } else {
    std::ranges::transform(found, out.begin(), [](std::uint8_t each) { return each != 0; });
  }
  return true_rows(passes);
}

bool KeyFilter::may_match(const ColumnRange& values) const {
  if (is_empty_ || !values.may_have_values) return false;
  if (range_.least.is_null() || values.least.kind() != range_.least.kind()) return true;
  const auto precedes = [](const Value& a, const Value& b) { return std::is_lt(compare(a, b)); };
  const Value& first = std::max(values.least, range_.least, precedes);
  const Value& last = std::min(values.most, range_.most, precedes);
  if (precedes(last, first)) return false;
  if (width_ == 0) return true;
  const std::uint64_t least = as_number(range_.least);
  return has_bit_between(as_number(first) - least, as_number(last) - least);
}

bool KeyFilter::has_bit_between(std::uint64_t first, std::uint64_t last) const {
  for (std::uint64_t bit = first; bit <= last; bit += kWordBits - (bit % kWordBits)) {
    const std::uint64_t rest = words_[bit / kWordBits] >> (bit % kWordBits);
    if (rest != 0) return bit + std::countr_zero(rest) <= last;
  }
  return false;
}

void KeyFilterBoard::post(StepId join, std::size_t condition,
                          std::shared_ptr<const KeyFilter> filter) {
  const std::scoped_lock lock(mutex_);
  filters_[{join, condition}] = std::move(filter);
}

void KeyFilterBoard::post_unique(StepId join) {
  const std::scoped_lock lock(mutex_);
  unique_.insert(join);
}

void KeyFilterBoard::withdraw(StepId join) {
  const std::scoped_lock lock(mutex_);
  filters_.erase(filters_.lower_bound({join, 0}), filters_.lower_bound({join + 1, 0}));
  unique_.erase(join);
}

std::shared_ptr<const KeyFilter> KeyFilterBoard::find(StepId join, std::size_t condition) const {
  const std::scoped_lock lock(mutex_);
  const auto found = filters_.find({join, condition});
  return found == filters_.end() ? nullptr : found->second;
}

bool KeyFilterBoard::is_unique(StepId join) const {
  const std::scoped_lock lock(mutex_);
  return unique_.contains(join);
}

}  // namespace headrace

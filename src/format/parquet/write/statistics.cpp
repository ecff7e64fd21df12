#include "format/parquet/write/statistics.h"
#include "base/utf8.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

namespace headrace::parquet::writing {
namespace {

constexpr std::size_t kMaxBoundBytes = 64;

/// Turns a leaf's words into signed numbers in the same order, and those back into words.
class WordOrder {
 public:
  explicit WordOrder(const Leaf& leaf)
      : is_float_(leaf.type.kind == Kind::Float),
        shift_(64 - (8 * static_cast<int>(std::max<std::size_t>(leaf.width, 1)))),
        flip_(leaf.type.is_unsigned ? std::uint64_t{1} << 63 : 0) {}

  template <bool IsFloat>
  std::int64_t rank(std::uint64_t word) const {
    const auto number = static_cast<std::int64_t>((word << shift_) ^ flip_);
    return IsFloat ? by_magnitude(number) : number;
  }
  std::int64_t rank(std::string_view plain) const {
    std::uint64_t word = 0;
    std::memcpy(&word, plain.data(), plain.size());
    return is_float_ ? rank<true>(word) : rank<false>(word);
  }
  std::string plain(std::int64_t rank) const {
    const std::uint64_t word =
        (static_cast<std::uint64_t>(is_float_ ? by_magnitude(rank) : rank) ^ flip_) >> shift_;
    return {reinterpret_cast<const char*>(&word), sizeof word - (shift_ / 8)};
  }

 private:
  /// A negative float falls as its bits rise.
  static std::int64_t by_magnitude(std::int64_t bits) {
    return bits ^ ((bits >> 63) & std::numeric_limits<std::int64_t>::max());
  }

  bool is_float_;
  int shift_;
  std::uint64_t flip_;
};

template <bool IsFloat>
std::pair<std::int64_t, std::int64_t> extreme_ranks(WordOrder order,
                                                    std::span<const std::uint64_t> words) {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  std::int64_t greatest = std::numeric_limits<std::int64_t>::min();
  for (const std::uint64_t word : words) {
    least = std::min(least, order.rank<IsFloat>(word));
    greatest = std::max(greatest, order.rank<IsFloat>(word));
  }
  return {least, greatest};
}

void bound_words(const Leaf& leaf, std::span<const std::uint64_t> words, PageStatistics& page) {
  const WordOrder order(leaf);
  const bool is_float = leaf.type.kind == Kind::Float;
  auto [least, greatest] =
      is_float ? extreme_ranks<true>(order, words) : extreme_ranks<false>(order, words);
  if (is_float) {
    // The one NaN ranks above all.
    const std::uint64_t nan = nan_word(leaf.type);
    if (greatest == order.rank<true>(nan)) {
      page.nans = static_cast<std::uint32_t>(std::ranges::count(words, nan));
      return;
    }
    // Either zero stands for both. They rank -1 and 0.
    if (least == 0) least = -1;
    if (greatest == -1) greatest = 0;
  }
  page.has_bounds = true;
  page.least = {order.plain(least)};
  page.greatest = {order.plain(greatest)};
}

/// The first eight bytes, as a number that orders texts wherever those differ.
std::uint64_t text_rank(Text text, bool is_signed) {
  std::uint64_t word = 0;
  std::memcpy(&word, text.data(), sizeof word);
  if (text.size() < sizeof word) word &= (std::uint64_t{1} << (8 * text.size())) - 1;
  return std::byteswap(word) ^ (is_signed ? std::uint64_t{1} << 63 : 0);
}

bool is_less(const Leaf& leaf, std::string_view a, std::string_view b) {
  if (!leaf.is_text()) return WordOrder(leaf).rank(a) < WordOrder(leaf).rank(b);
  if (leaf.type.kind == Kind::Decimal && a[0] != b[0])
    return static_cast<std::int8_t>(a[0]) < static_cast<std::int8_t>(b[0]);
  return a < b;
}

/// The longest start of a long text that is a value of its kind.
Text cut_short(Text text, bool is_utf8) {
  std::size_t size = kMaxBoundBytes;
  while (is_utf8 && size > 0 && continues_character(text[size])) --size;
  return text.substr(0, size);
}

/// A short value that is above all that start with `start`.
std::optional<std::string> above(Text start, bool is_utf8) {
  for (std::string bytes(start); !bytes.empty(); bytes.pop_back()) {
    const auto last = static_cast<std::uint8_t>(bytes.back());
    const bool ends_character =
        bytes.size() == start.size() || !continues_character(start[bytes.size()]);
    if (is_utf8 ? ends_character && last != 0x7F && last < 0xBF : last != 0xFF) {
      bytes.back() = static_cast<char>(last + 1);
      return bytes;
    }
  }
  return std::nullopt;
}

void bound_texts(const Leaf& leaf, std::span<const Text> texts, std::span<const Code> codes,
                 PageStatistics& page) {
  const bool is_signed = leaf.type.kind == Kind::Decimal;
  using Ranked = std::pair<std::uint64_t, Text>;
  Ranked least{text_rank(texts[0], is_signed), texts[0]};
  Ranked greatest = least;
  const auto add = [&](Text text) {
    const Ranked ranked{text_rank(text, is_signed), text};
    if (greatest < ranked) {
      greatest = ranked;
    } else if (ranked < least) {
      least = ranked;
    }
  };
  if (codes.empty()) {
    std::ranges::for_each(texts, add);
  } else {
    // Only one value for each code need be compared.
    Code most = 0;
    for (const Code code : codes) most = std::max(most, code);
    std::vector<const Text*> examples(most + std::size_t{1});
    for (std::size_t i = 0; i < codes.size(); ++i) examples[codes[i]] = &texts[i];
    for (const Text* example : examples) {
      if (example != nullptr) add(*example);
    }
  }

  const bool is_utf8 = leaf.type.kind == Kind::String;
  const bool can_be_cut = leaf.physical == Physical::Bytes &&
                          leaf.type.annotation != Annotation::Json &&
                          leaf.type.annotation != Annotation::Bson;
  const bool is_least_exact = least.second.size() <= kMaxBoundBytes;
  const bool is_greatest_exact = greatest.second.size() <= kMaxBoundBytes;
  if (!can_be_cut && !(is_least_exact && is_greatest_exact)) return;
  std::optional<std::string> top = is_greatest_exact
                                       ? std::string(greatest.second)
                                       : above(cut_short(greatest.second, is_utf8), is_utf8);
  if (!top) return;
  page.has_bounds = true;
  page.least = {std::string(is_least_exact ? least.second : cut_short(least.second, is_utf8)),
                is_least_exact};
  page.greatest = {*std::move(top), is_greatest_exact};
}

bool are_all_bounded(std::span<const PageStatistics> pages) {
  return std::ranges::all_of(
      pages, [](const PageStatistics& page) { return page.has_bounds || page.values == 0; });
}

enum class BoundaryOrder : std::uint8_t { Unordered, Ascending, Descending };

BoundaryOrder boundary_order(const Leaf& leaf, std::span<const PageStatistics> pages) {
  bool rises = false;
  bool falls = false;
  const PageStatistics* before = nullptr;
  for (const PageStatistics& page : pages) {
    if (!page.has_bounds) continue;
    for (const auto bound : {&PageStatistics::least, &PageStatistics::greatest}) {
      if (before == nullptr) break;
      rises |= is_less(leaf, (before->*bound).bytes, (page.*bound).bytes);
      falls |= is_less(leaf, (page.*bound).bytes, (before->*bound).bytes);
    }
    before = &page;
  }
  if (!falls) return BoundaryOrder::Ascending;
  return rises ? BoundaryOrder::Unordered : BoundaryOrder::Descending;
}

}  // namespace

PageStatistics statistics_of(const Leaf& leaf, std::size_t level_count, const Values& values,
                             std::span<const Code> codes) {
  PageStatistics page{static_cast<std::uint32_t>(values.size()),
                      static_cast<std::uint32_t>(level_count - values.size())};
  if (!values.words.empty()) bound_words(leaf, values.words, page);
  if (!values.texts.empty()) bound_texts(leaf, values.texts, codes, page);
  return page;
}

std::string encode_statistics(const Leaf& leaf, std::span<const PageStatistics> pages) {
  std::uint64_t nulls = 0;
  std::uint64_t nans = 0;
  const Bound* least = nullptr;
  const Bound* greatest = nullptr;
  for (const PageStatistics& page : pages) {
    nulls += page.nulls;
    nans += page.nans;
    if (!page.has_bounds) continue;
    if (least == nullptr || is_less(leaf, page.least.bytes, least->bytes)) least = &page.least;
    if (greatest == nullptr || is_less(leaf, greatest->bytes, page.greatest.bytes))
      greatest = &page.greatest;
  }
  ByteWriter bytes;
  ThriftStruct out(bytes);
  out.i64(3, nulls);
  if (least != nullptr && are_all_bounded(pages)) {
    out.binary(5, greatest->bytes);
    out.binary(6, least->bytes);
    out.flag(7, greatest->is_exact);
    out.flag(8, least->is_exact);
  }
  if (leaf.type.kind == Kind::Float) out.i64(9, nans);
  out.end();
  return std::string(bytes.view());
}

std::string encode_column_index(const Leaf& leaf, std::span<const PageStatistics> pages) {
  if (!are_all_bounded(pages)) return {};
  ByteWriter bytes;
  ThriftStruct out(bytes);
  out.list(1, Wire::True, pages.size());
  for (const PageStatistics& page : pages) out.flag_element(page.values == 0);
  out.list(2, Wire::Binary, pages.size());
  for (const PageStatistics& page : pages) out.binary_element(page.least.bytes);
  out.list(3, Wire::Binary, pages.size());
  for (const PageStatistics& page : pages) out.binary_element(page.greatest.bytes);
  out.i32(4, boundary_order(leaf, pages));
  out.list(5, Wire::I64, pages.size());
  for (const PageStatistics& page : pages) out.number_element(page.nulls);
  if (leaf.type.kind == Kind::Float) {
    out.list(8, Wire::I64, pages.size());
    for (const PageStatistics& page : pages) out.number_element(page.nans);
  }
  out.end();
  return std::string(bytes.view());
}

}  // namespace headrace::parquet::writing

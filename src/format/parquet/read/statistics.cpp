#include "format/parquet/read/statistics.h"

#include <xxhash.h>

#include <algorithm>

#include "base/strings.h"
#include "format/parquet/read/convert.h"

namespace headrace::parquet {
namespace {

/// Several writers have compared the bytes of a decimal as if they were text, or each as signed.
bool orders_decimal_bytes(std::string_view created_by) {
  return created_by.starts_with("parquet-mr") || created_by.starts_with("parquet-cpp-arrow") ||
         lower_case(created_by).starts_with("headrace");
}

bool can_trust_bounds(const Footer& footer, std::size_t place) {
  const Leaf& leaf = footer.schema.leaves[place];
  if (footer.is_ordered.empty() || !footer.is_ordered[place] || leaf.physical == Physical::Int96)
    return false;
  return leaf.type.kind != Kind::Decimal || leaf.physical < Physical::Bytes ||
         orders_decimal_bytes(footer.created_by);
}

/// Polars makes a chunk's bounds from those of its pages. It leaves out each page that has a NaN,
/// and compares float16 as bytes.
bool has_only_page_bounds(const Footer& footer, const Leaf& leaf) {
  return leaf.type.kind == Kind::Float && footer.created_by.starts_with("Polars");
}

/// Whether comparing as signed numbers, which the first writers did for all types, is right.
bool has_signed_order(const Leaf& leaf) {
  return leaf.physical < Physical::Bytes && leaf.physical != Physical::Int96 &&
         !leaf.type.is_unsigned;
}

void set_bounds(const Leaf& leaf, const StoredBounds& bounds, ColumnRange& range) {
  if (!bounds.least || !bounds.most) return;
  Value least = bound_value(leaf, *bounds.least);
  Value most = bound_value(leaf, *bounds.most);
  if (least.is_null() || most.is_null() || std::is_gt(compare(least, most))) return;
  range.least = std::move(least);
  range.most = std::move(most);
}

ColumnRange range_of_nulls(const Leaf& leaf, std::optional<std::uint64_t> nulls,
                           std::uint64_t values) {
  if (leaf.type.kind == Kind::Null) return {};
  if (leaf.max_definition == 0) return {.may_have_nulls = false};
  return {.may_have_nulls = nulls != 0, .may_have_values = nulls != values};
}

struct ColumnIndex {
  std::vector<bool> is_all_null;
  std::vector<std::string> least;
  std::vector<std::string> most;
  std::vector<std::int64_t> nulls;
};

/// It stops adding to a list at one more than `pages`.
ColumnIndex read_column_index(ThriftReader& in, std::size_t pages) {
  ColumnIndex index;
  const auto read_list = [&](auto& list, auto read_item) {
    in.items([&] {
      if (list.size() <= pages) list.push_back((in.*read_item)());
    });
  };
  in.fields([&](int id) {
    if (id == 1) read_list(index.is_all_null, &ThriftReader::flag);
    if (id == 2) read_list(index.least, &ThriftReader::bytes);
    if (id == 3) read_list(index.most, &ThriftReader::bytes);
    if (id == 5) read_list(index.nulls, &ThriftReader::integer);
  });
  return index;
}

constexpr std::size_t kBloomBlockBytes = 32;

/// Returns 0 unless it is the one sort that the specification has: split blocks, xxHash, and not
/// compressed.
std::uint64_t read_bloom_block_count(ThriftReader& in) {
  std::uint64_t bytes = 0;
  bool is_known = true;
  in.fields([&](int id) {
    if (id == 1) bytes = in.count();
    if (id >= 2 && id <= 4) in.fields([&](int which) { is_known &= which == 1; });
  });
  return is_known && bytes % kBloomBlockBytes == 0 && bytes <= INT32_MAX ? bytes / kBloomBlockBytes
                                                                         : 0;
}

bool bloom_block_has(const char* block, std::uint32_t key) {
  constexpr std::uint32_t kSalts[] = {0x47B6137B, 0x44974D91, 0x8824AD5B, 0xA2B7289D,
                                      0x705495C7, 0x2DF1424B, 0x9EFC4947, 0x5C6BFB31};
  return std::ranges::all_of(kSalts, [&](std::uint32_t salt) {
    const auto word = load_as<std::uint32_t>(std::exchange(block, block + sizeof salt));
    return ((word >> ((key * salt) >> 27)) & 1) != 0;
  });
}

}  // namespace

ColumnRange range_of_chunk(const Footer& footer, std::size_t place, const ChunkEntry& entry) {
  const Leaf& leaf = footer.schema.leaves[place];
  ColumnRange range = range_of_nulls(leaf, entry.nulls, entry.values);
  if (has_only_page_bounds(footer, leaf)) return range;
  if (can_trust_bounds(footer, place)) set_bounds(leaf, entry.bounds, range);
  if (range.least.is_null() && has_signed_order(leaf)) set_bounds(leaf, entry.signed_bounds, range);
  return range;
}

FileStatistics statistics_of_file(const Footer& footer, FileWindow& window) {
  FileStatistics file;
  std::vector<std::size_t> plain_columns;
  std::vector<std::size_t> leaves;
  for (const Node& node : footer.schema.columns) {
    file.columns.push_back({{node.name, node.type, node.lacking}});
    if (!node.children.empty() || !node.lacking.empty()) continue;
    file.columns.back().nulls = 0;
    plain_columns.push_back(file.columns.size() - 1);
    leaves.push_back(node.first_leaf);
  }
  std::vector<bool> is_unbounded(leaves.size());
  for (std::size_t group = 0; group < footer.groups.size(); ++group) {
    file.rows += footer.groups[group].rows;
    const std::vector<ChunkEntry> entries = read_chunk_entries(window, footer, group, leaves);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      auto& [column, nulls, least, most] = file.columns[plain_columns[i]];
      nulls = nulls && entries[i].nulls ? std::optional(*nulls + *entries[i].nulls) : std::nullopt;
      const ColumnRange range = range_of_chunk(footer, leaves[i], entries[i]);
      if (!range.may_have_values || is_unbounded[i]) continue;
      is_unbounded[i] = range.least.is_null();
      const bool restarts = is_unbounded[i] || least.is_null();
      if (restarts || std::is_lt(compare(range.least, least))) least = range.least;
      if (restarts || std::is_gt(compare(range.most, most))) most = range.most;
    }
  }
  return file;
}

std::vector<ColumnRange> ranges_of_pages(const Footer& footer, std::size_t leaf,
                                         const ColumnChunk& chunk, FileWindow& window) {
  const auto [offset, size] = chunk.entry.column_index;
  const std::size_t pages = chunk.pages().size();
  if (size == 0 || offset >= footer.data_end || !can_trust_bounds(footer, leaf)) return {};
  if (pages < 2 && !has_only_page_bounds(footer, chunk.leaf)) return {};
  ThriftReader in(window, offset, footer.data_end, std::min<std::uint64_t>(size, UINT16_MAX));
  const ColumnIndex index =
      at_place([&] { return formatted("in the column index of {}: ", chunk.name()); },
               [&] { return read_column_index(in, pages); });
  if (index.is_all_null.size() != pages || index.least.size() != pages ||
      index.most.size() != pages)
    return {};
  std::vector<ColumnRange> ranges;
  for (std::size_t page = 0; page < pages; ++page) {
    // A writer that kept no statistics has called its pages all null, with counts of -1.
    const bool is_counted = index.nulls.size() == pages && index.nulls[page] >= 0;
    ColumnRange& range = ranges.emplace_back(range_of_nulls(
        chunk.leaf, is_counted ? std::optional<std::uint64_t>(index.nulls[page]) : std::nullopt,
        chunk.pages()[page].values));
    if (!index.is_all_null[page])
      set_bounds(chunk.leaf, {index.least[page], index.most[page]}, range);
  }
  return ranges;
}

bool bloom_filter_may_hold(const Footer& footer, const ColumnChunk& chunk, const Value& value,
                           FileWindow& window) {
  constexpr std::size_t kHeaderBytes = 64;
  const std::uint64_t offset = chunk.entry.bloom_filter;
  if (offset == 0 || offset >= footer.data_end) return true;
  const std::optional<std::string> bytes = stored_bytes(chunk.leaf, value);
  if (!bytes) return true;
  return at_place([&] { return formatted("in the Bloom filter of {}: ", chunk.name()); },
                  [&] {
                    ThriftReader in(window, offset, footer.data_end, kHeaderBytes);
                    const std::uint64_t blocks = read_bloom_block_count(in);
                    if (blocks == 0) return true;
                    const std::uint64_t hash = XXH64(bytes->data(), bytes->size(), 0);
                    const std::uint64_t place =
                        in.offset() + ((((hash >> 32) * blocks) >> 32) * kBloomBlockBytes);
                    return bloom_block_has(window.view(place, kBloomBlockBytes).data(),
                                           static_cast<std::uint32_t>(hash));
                  });
}

bool dictionary_may_hold(ColumnChunk& chunk, const Value& value, FileWindow& window) {
  if (!chunk.is_all_coded()) return true;
  const std::shared_ptr<const Dictionary> words = at_place(
      [&] { return formatted("in {}: ", chunk.name()); }, [&] { return chunk.dictionary(window); });
  const Column wanted = Column::constant(words->values.kind(), value, 1);
  return visit_kind(wanted.kind(), [&]<class T>(std::type_identity<T>) {
    return std::ranges::any_of(words->values.values<T>(), [&](const T& word) {
      return std::is_eq(order_of(word, wanted.values<T>()[0]));
    });
  });
}

}  // namespace headrace::parquet

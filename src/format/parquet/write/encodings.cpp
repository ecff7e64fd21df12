#include "format/parquet/write/encodings.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <vector>

namespace headrace::parquet::writing {
namespace {

/// Packs `Group` values at a step, which have at most 56 bits together.
template <int Group, class T>
void pack_groups(const T* values, std::size_t count, int width, char* out) {
  std::uint64_t pending = 0;
  int bits = 0;
  for (const T* const end = values + count; values != end; values += Group) {
    std::uint64_t group = 0;
#pragma GCC unroll 8
    for (int i = Group - 1; i >= 0; --i) group = (group << width) | values[i];
    pending |= group << bits;
    std::memcpy(out, &pending, sizeof pending);
    bits += Group * width;
    out += bits >> 3;
    pending >>= bits & ~7;
    bits &= 7;
  }
}

template <class T>
void pack_wide(const T* values, std::size_t count, int width, char* out) {
  UInt128 pending = 0;
  int bits = 0;
  for (const T value : std::span(values, count)) {
    pending |= UInt128{value} << bits;
    std::memcpy(out, &pending, sizeof pending);
    bits += width;
    out += bits >> 3;
    pending >>= bits & ~7;
    bits &= 7;
  }
}

/// Zeros fill the last group of eight.
template <class T>
void pack(std::span<const T> values, int width, ByteWriter& out) {
  const std::size_t count = values.size() / 8 * 8;
  char* const into = out.reserve(count / 8 * width);
  if (width > 56) {
    pack_wide(values.data(), count, width, into);
  } else if (width > 28) {
    pack_groups<1>(values.data(), count, width, into);
  } else if (width > 14) {
    pack_groups<2>(values.data(), count, width, into);
  } else if (width > 7) {
    pack_groups<4>(values.data(), count, width, into);
  } else if (width > 0) {
    pack_groups<8>(values.data(), count, width, into);
  }
  out.commit(into + (count / 8 * width));
  if (count == values.size()) return;
  T last[8] = {};
  std::ranges::copy(values.subspan(count), last);
  pack<T>(last, width, out);
}

void append_run(std::size_t count, std::uint16_t value, int width, ByteWriter& out) {
  char* const next = write_varint(out.reserve(kMaxVarintBytes + sizeof value), count << 1);
  std::memcpy(next, &value, sizeof value);
  out.commit(next + ((width + 7) / 8));
}

template <class T>
bool are_eight_equal(const T* values) {
  constexpr std::uint64_t kOnes = ~std::uint64_t{0} / std::numeric_limits<T>::max();
  std::uint64_t words[sizeof(T)];
  std::memcpy(words, values, sizeof words);
  std::uint64_t differences = 0;
  for (const std::uint64_t word : words) differences |= word ^ (values[0] * kOnes);
  return differences == 0;
}

template <class T>
std::size_t end_of_run(std::span<const T> values, std::size_t first) {
  std::size_t end = first + 1;
  while (end + 8 <= values.size() && are_eight_equal(&values[end - 1])) end += 7;
  while (end < values.size() && values[end] == values[first]) ++end;
  return end;
}

/// The hybrid of runs and bit-packing.
template <class T>
void encode_runs(std::span<const T> values, int width, ByteWriter& out) {
  std::size_t packed_from = 0;
  const auto pack_up_to = [&](std::size_t end) {
    if (end == packed_from) return;
    append_varint(((end - packed_from + 7) / 8 << 1) | 1, out);
    pack(values.subspan(packed_from, end - packed_from), width, out);
  };
  // A run must save more than its own header, and that of the packed values after it.
  const std::size_t least = std::max(8, 64 / width);
  for (std::size_t at = 0; at + 8 <= values.size();) {
    const std::size_t end = are_eight_equal(&values[at]) ? end_of_run(values, at) : at + 8;
    if (end - at <= least) {
      at += (end - at) / 8 * 8;
      continue;
    }
    pack_up_to(at);
    append_run(end - at, values[at], width, out);
    at = packed_from = end;
  }
  pack_up_to(values.size());
}

/// Puts their size before the bytes that `write` appends.
void with_size(ByteWriter& out, const auto& write) {
  const std::size_t start = out.size();
  out.append_raw(std::uint32_t{0});
  write();
  const auto size = static_cast<std::uint32_t>(out.size() - start - sizeof(std::uint32_t));
  std::memcpy(out.data() + start, &size, sizeof size);
}

/// Differences wrap around in the width of `Signed`.
template <class Signed>
void encode_deltas_as(std::span<const std::uint64_t> words, ByteWriter& out) {
  using Unsigned = std::make_unsigned_t<Signed>;
  constexpr std::size_t kMiniblocks = 4;
  constexpr std::size_t kMiniblock = 64;
  constexpr std::size_t kBlock = kMiniblocks * kMiniblock;
  append_varint(kBlock, out);
  append_varint(kMiniblocks, out);
  append_varint(words.size(), out);
  append_zigzag(static_cast<Signed>(words[0]), out);
  Unsigned deltas[kBlock];
  for (std::size_t first = 1; first < words.size(); first += kBlock) {
    const std::size_t count = std::min(kBlock, words.size() - first);
    Signed least = std::numeric_limits<Signed>::max();
    for (std::size_t i = 0; i < count; ++i) {
      deltas[i] = static_cast<Unsigned>(words[first + i] - words[first + i - 1]);
      least = std::min(least, static_cast<Signed>(deltas[i]));
    }
    std::fill(deltas + count, deltas + kBlock, static_cast<Unsigned>(least));
    append_zigzag(least, out);
    const std::size_t widths = out.size();
    out.append_raw(std::array<char, kMiniblocks>{});
    for (std::size_t i = 0; i * kMiniblock < count; ++i) {
      const std::span<Unsigned, kMiniblock> miniblock(deltas + (i * kMiniblock), kMiniblock);
      Unsigned all = 0;
      for (Unsigned& delta : miniblock) all |= delta -= static_cast<Unsigned>(least);
      out.data()[widths + i] = static_cast<char>(std::bit_width(all));
      pack<Unsigned>(miniblock, std::bit_width(all), out);
    }
  }
}

std::size_t text_bytes(std::span<const Text> texts) {
  std::size_t bytes = 0;
  for (const Text text : texts) bytes += text.size();
  return bytes;
}

void append_texts(std::span<const Text> texts, ByteWriter& out) {
  char* next = out.reserve(text_bytes(texts));
  for (const Text text : texts) next = copy_text(next, text);
  out.commit(next);
}

std::size_t shared_prefix(Text a, Text b) {
  const std::size_t most = std::min(a.size(), b.size());
  for (std::size_t at = 0; at < most; at += 8) {
    std::uint64_t left = 0;
    std::uint64_t right = 0;
    std::memcpy(&left, a.data() + at, sizeof left);
    std::memcpy(&right, b.data() + at, sizeof right);
    if (left != right) return std::min(most, at + (std::countr_zero(left ^ right) / 8));
  }
  return most;
}

/// Whether each value mostly starts as the one before it does, by a sample.
bool shares_prefixes(std::span<const Text> texts) {
  constexpr std::size_t kSamples = 64;
  std::size_t shared = 0;
  std::size_t bytes = 0;
  for (std::size_t i = 1; i < texts.size(); i += (texts.size() / kSamples) + 1) {
    shared += shared_prefix(texts[i - 1], texts[i]);
    bytes += texts[i].size();
  }
  return 2 * shared > bytes;
}

Encoding encode_byte_arrays(std::span<const Text> texts, ByteWriter& out) {
  std::vector<std::uint64_t> sizes(texts.size());
  std::vector<Text> suffixes;
  if (shares_prefixes(texts)) {
    suffixes.assign(texts.begin(), texts.end());
    for (std::size_t i = 1; i < texts.size(); ++i)
      suffixes[i].remove_prefix(sizes[i] = shared_prefix(texts[i - 1], texts[i]));
    encode_deltas_as<std::int32_t>(sizes, out);
    texts = suffixes;
  }
  std::ranges::transform(texts, sizes.begin(), &Text::size);
  encode_deltas_as<std::int32_t>(sizes, out);
  append_texts(texts, out);
  return suffixes.empty() ? Encoding::DeltaLengthByteArray : Encoding::DeltaByteArray;
}

}  // namespace

void encode_levels(std::span<const std::uint8_t> levels, std::uint8_t max_level, ByteWriter& out) {
  with_size(out, [&] { encode_runs(levels, std::bit_width(max_level), out); });
}

void encode_equal_levels(std::size_t count, std::uint8_t max_level, ByteWriter& out) {
  with_size(out, [&] { append_run(count, max_level, std::bit_width(max_level), out); });
}

void encode_codes(std::span<const Code> codes, std::size_t dictionary_size, ByteWriter& out) {
  const int width = std::bit_width(std::max<std::size_t>(dictionary_size, 2) - 1);
  out.append(static_cast<char>(width));
  // Sorted values have many short runs of wide codes. Packed values come in eights, which would
  // swallow most of those.
  constexpr std::size_t kSample = 512;
  const std::span<const Code> sample = codes.first(std::min(codes.size(), kSample));
  const auto is_all_runs = [width](std::span<const Code> some) {
    std::size_t runs = 1;
    for (std::size_t i = 1; i < some.size(); ++i) runs += some[i] != some[i - 1] ? 1 : 0;
    return runs * 8 * (1 + ((width + 7) / 8)) < some.size() * width / 2;
  };
  if (!is_all_runs(sample) || !is_all_runs(codes)) return encode_runs(codes, width, out);
  for (std::size_t first = 0, end = 1; end <= codes.size(); ++end) {
    if (end < codes.size() && codes[end] == codes[first]) continue;
    append_run(end - first, codes[first], width, out);
    first = end;
  }
}

void encode_plain(const Leaf& leaf, const Values& values, ByteWriter& out) {
  if (leaf.physical == Physical::Boolean) return pack(values.words, 1, out);
  if (leaf.physical == Physical::Bytes) {
    char* next = out.reserve(text_bytes(values.texts) + (values.size() * sizeof(std::uint32_t)));
    for (const Text text : values.texts) {
      const auto size = static_cast<std::uint32_t>(text.size());
      std::memcpy(next, &size, sizeof size);
      next = copy_text(next + sizeof size, text);
    }
    return out.commit(next);
  }
  if (leaf.is_text()) return append_texts(values.texts, out);
  if (leaf.width == sizeof(std::uint64_t))
    return out.append(
        {reinterpret_cast<const char*>(values.words.data()), values.words.size_bytes()});
  char* next = out.reserve(values.size() * leaf.width);
  for (const std::size_t width = leaf.width; const std::uint64_t word : values.words)
    std::memcpy(std::exchange(next, next + width), &word, sizeof word);
  out.commit(next);
}

void encode_deltas(const Leaf& leaf, std::span<const std::uint64_t> words, ByteWriter& out) {
  if (leaf.physical == Physical::Int32) return encode_deltas_as<std::int32_t>(words, out);
  encode_deltas_as<std::int64_t>(words, out);
}

Encoding encode_values(const Leaf& leaf, const Values& values, ByteWriter& out) {
  constexpr std::size_t kFewValues = 32;
  const std::size_t start = out.size();
  if (values.size() >= kFewValues) {
    if (leaf.physical == Physical::Bytes) return encode_byte_arrays(values.texts, out);
    if (leaf.is_integer()) {
      encode_deltas(leaf, values.words, out);
      if (out.size() - start < values.size() * leaf.width / 8 * 7)
        return Encoding::DeltaBinaryPacked;
    } else if (leaf.physical == Physical::Boolean) {
      encode_levels(std::vector<std::uint8_t>(values.words.begin(), values.words.end()), 1, out);
      if (out.size() - start < values.size() / 8 / 2) return Encoding::Rle;
    }
  }
  out.truncate(start);
  encode_plain(leaf, values, out);
  return Encoding::Plain;
}

}  // namespace headrace::parquet::writing

#include "exec/sort/row_codec.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/diagnostic.h"
#include "exec/sort/value_encodings.h"

namespace headrace {

struct RowCodec::Encoding {
  /// Each moves one cursor for each row of `column` from `first` on.
  void (*write)(const Segment& segment, const Column& column, std::size_t first,
                std::span<char*> cursors);
  void (*read)(const Segment& segment, Column& column, std::size_t first,
               std::span<const char*> cursors);
  std::size_t max_bytes;
  std::size_t bytes_per_text_byte;
};

namespace {

using Segment = RowCodec::Segment;

/// Rows are visited once for each column, so only as many at a time as stay in the nearest cache.
constexpr std::size_t kChunkRows = 128;

template <class F>
constexpr bool kHoldsText = std::is_same_v<typename F::Type, Text>;

template <class F>
void write_column(const Segment& segment, const Column& column, std::size_t first,
                  std::span<char*> cursors) {
  const auto* values = column.values<typename F::Type>().data() + first;
  const std::uint64_t flip = segment.flip;
  if (column.null_mask() == nullptr) {
    for (char*& out : cursors) out = F::write(out, *values++, flip);
    return;
  }
  const std::uint8_t* nulls = column.null_mask() + first;
  for (char*& out : cursors) {
    out = *nulls++ != 0 ? store_bytes(out, segment.null_byte) : F::write(out, *values, flip);
    ++values;
  }
}

template <class F>
void read_column(const Segment& segment, Column& column, std::size_t first,
                 std::span<const char*> cursors) {
  auto* const values = column.mutable_values<typename F::Type>().data();
  const std::uint64_t flip = segment.flip;
  const char null_byte = segment.null_byte;
  [[maybe_unused]] TextArena& arena = column.arena();
  std::size_t row = first;
  for (const char*& in : cursors) {
    if (*in == null_byte) {
      column.set_null(row);
      ++in;
    } else if constexpr (kHoldsText<F>) {
      in = F::read(in, values[row], flip, arena);
    } else {
      in = F::read(in, values[row], flip);
    }
    ++row;
  }
}

template <class F>
constexpr RowCodec::Encoding kEncoding = [] {
  RowCodec::Encoding encoding{write_column<F>, read_column<F>, F::kMaxBytes, 0};
  if constexpr (kHoldsText<F>) encoding.bytes_per_text_byte = F::kBytesPerTextByte;
  return encoding;
}();

const RowCodec::Encoding* key_encoding(Kind kind) {
  switch (kind) {
    case Kind::Null:
    case Kind::Bool: return &kEncoding<packing::Bool>;
    case Kind::Int:
    case Kind::Time:
    case Kind::Duration: return &kEncoding<packing::Int>;
    case Kind::Float: return &kEncoding<packing::FloatKey>;
    case Kind::Decimal: return &kEncoding<packing::DecimalKey>;
    case Kind::Date: return &kEncoding<packing::Day>;
    case Kind::DateTime: return &kEncoding<packing::InstantKey>;
    default: return &kEncoding<packing::TextKey>;
  }
}

/// The encoding for what a column's key, if it has one, leaves out. Null if that is nothing.
const RowCodec::Encoding* rest_encoding(Kind kind, bool is_key) {
  if (kind == Kind::Decimal) return &kEncoding<packing::ScaledDecimal>;
  if (kind == Kind::Float)
    return is_key ? &kEncoding<packing::FloatSign> : &kEncoding<packing::Float>;
  if (kind == Kind::DateTime)
    return is_key ? &kEncoding<packing::InstantZone> : &kEncoding<packing::Instant>;
  if (is_boxed(kind)) return &kEncoding<packing::SizedText>;
  if (is_key) return nullptr;
  return holds_text(kind) ? &kEncoding<packing::SizedText> : key_encoding(kind);
}

/// Gives each row room of its own in `scratch`, with enough to spare for encodings that write too
/// much.
void make_room(std::span<const Segment> segments, std::span<const Column> columns,
               std::size_t first, ByteWriter& scratch, std::span<char*> starts) {
  constexpr std::size_t kSpare = 32;
  std::size_t fixed = PackedRow::kPositionBytes + kSpare;
  for (const Segment& segment : segments) fixed += segment.encoding->max_bytes;
  std::array<std::size_t, kChunkRows> sizes;
  sizes.fill(fixed);
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const std::size_t factor = segments[i].encoding->bytes_per_text_byte;
    if (factor == 0) continue;
    const Text* const texts = columns[i].values<Text>().data() + first;
    for (std::size_t row = 0; row < starts.size(); ++row) sizes[row] += factor * texts[row].size();
  }
  std::size_t total = 0;
  for (std::size_t row = 0; row < starts.size(); ++row) total += sizes[row];
  char* next = scratch.reserve(total);
  for (std::size_t row = 0; row < starts.size(); ++row) {
    starts[row] = std::exchange(next, next + sizes[row]);
  }
}

/// Appends the rows without the gaps between them, each after its size.
void close_up(std::span<char* const> starts, std::span<char* const> ends, ByteWriter& out) {
  std::size_t total = starts.size() * PackedRow::kMaxSizeBytes;
  for (std::size_t row = 0; row < starts.size(); ++row) total += ends[row] - starts[row];
  char* next = out.reserve(total);
  for (std::size_t row = 0; row < starts.size(); ++row) {
    const auto size = static_cast<std::size_t>(ends[row] - starts[row]);
    HEADRACE_CHECK(size <= std::numeric_limits<std::uint32_t>::max());
    next = copy_padded(PackedRow::write_size(next, size), starts[row], size);
  }
  out.commit(next);
}

}  // namespace

RowCodec::RowCodec(const Batch& sample, std::span<const SortKey> keys, bool have_no_ties)
    : position_bytes_(have_no_ties ? 0 : PackedRow::kPositionBytes) {
  ColumnSet key_columns;
  for (const SortKey& key : keys) {
    if (key_columns.contains(key.column)) continue;
    key_columns.insert(key.column);
    const Kind kind = sample[key.column].kind();
    segments_.push_back({key.column, kind, key_encoding(kind),
                         key.descending ? ~std::uint64_t{0} : 0,
                         key.nulls_first ? packing::kNullFirst : packing::kNullLast});
  }
  key_count_ = segments_.size();
  for (const ColumnId id : sample.ids()) {
    const Kind kind = sample[id].kind();
    const Encoding* const rest = rest_encoding(kind, key_columns.contains(id));
    if (rest == nullptr) continue;
    segments_.push_back({id, kind, rest, 0, packing::kNullFirst,
                         is_boxed(kind) ? std::make_shared<ValuePacker>() : nullptr});
  }
}

void RowCodec::encode(const Batch& batch, std::int64_t position, ByteWriter& out) const {
  std::vector<Column> columns;
  columns.reserve(segments_.size());
  for (const Segment& segment : segments_) {
    const Column& column = batch[segment.column];
    HEADRACE_CHECK(column.kind() == segment.kind);
    if (segment.packer) {
      columns.push_back(segment.packer->pack(column));
    } else {
      columns.push_back(is_boxed(segment.kind) ? packing::ordered_bytes(column) : column);
    }
  }

  ByteWriter scratch;
  std::array<char*, kChunkRows> all_starts;
  std::array<char*, kChunkRows> all_cursors;
  for (std::size_t first = 0; first < batch.size(); first += kChunkRows) {
    const std::size_t count = std::min(kChunkRows, batch.size() - first);
    const std::span starts(all_starts.data(), count);
    const std::span cursors(all_cursors.data(), count);
    const auto write_segments = [&](std::size_t from, std::size_t to) {
      for (; from < to; ++from)
        segments_[from].encoding->write(segments_[from], columns[from], first, cursors);
    };
    make_room(segments_, columns, first, scratch, starts);
    std::ranges::copy(starts, cursors.begin());
    write_segments(0, key_count_);
    if (position_bytes_ > 0) {
      for (char*& cursor : cursors) cursor = store_bytes(cursor, std::byteswap(position++));
    }
    write_segments(key_count_, segments_.size());
    close_up(starts, cursors, out);
  }
}

Batch RowCodec::decode(std::span<const SortEntry> rows,
                       const std::shared_ptr<const void>& owner) const {
  // A key and the rest of its value are read into one column.
  std::vector<Column> columns;
  std::vector<std::size_t> column_of(segments_.size());
  const auto keys = std::span(segments_).first(key_count_);
  for (std::size_t i = 0; i < segments_.size(); ++i) {
    const auto key = std::ranges::find(keys, segments_[i].column, &Segment::column);
    const bool has_key = i >= key_count_ && key != keys.end();
    column_of[i] = has_key ? static_cast<std::size_t>(key - keys.begin()) : columns.size();
    if (has_key) continue;
    const Kind kind = is_boxed(segments_[i].kind) ? Kind::Binary : segments_[i].kind;
    columns.push_back(Column::allocate(kind, rows.size()));
    if (holds_text(kind)) columns.back().keep_alive(owner);
  }

  std::array<const char*, kChunkRows> all_cursors;
  for (std::size_t first = 0; first < rows.size(); first += kChunkRows) {
    const std::span cursors(all_cursors.data(), std::min(kChunkRows, rows.size() - first));
    const auto read_parts = [&](std::size_t from, std::size_t to) {
      for (; from < to; ++from) {
        segments_[from].encoding->read(segments_[from], columns[column_of[from]], first, cursors);
      }
    };
    for (std::size_t row = 0; row < cursors.size(); ++row) {
      // For the next chunk.
      rows[std::min(first + kChunkRows + row, rows.size() - 1)].row.prefetch();
      cursors[row] = rows[first + row].row.keys();
    }
    read_parts(0, key_count_);
    for (const char*& cursor : cursors) cursor += position_bytes_;
    read_parts(key_count_, segments_.size());
  }

  Batch batch(rows.size());
  for (std::size_t i = 0; i < segments_.size(); ++i) {
    const Segment& segment = segments_[i];
    const Column& column = columns[column_of[i]];
    if (segment.packer) {
      batch.set(segment.column, segment.packer->unpack(column, segment.kind));
    } else if (!is_boxed(segment.kind)) {
      batch.set(segment.column, column);
    }
  }
  return batch;
}

}  // namespace headrace

#include "format/parquet/write/footer.h"

#include <limits>
#include <map>
#include <set>

#include "column/nested.h"
#include "column/serialiser.h"
#include "format/parquet/arrow_schema.h"

namespace headrace::parquet::writing {
namespace {

constexpr std::size_t kWriteBytes = 256 * kKilobyte;
/// In the form that readers parse. It names no release, so that a rerun writes the same bytes.
constexpr std::string_view kCreatedBy = "headrace version 1.0.0 (build native)";

std::uint64_t stored_bytes(const ChunkRecord& chunk) {
  std::uint64_t bytes = chunk.dictionary_bytes;
  for (const PageRecord& page : chunk.pages) bytes += page.bytes;
  return bytes;
}

void write_offset_index(const ChunkRecord& chunk, std::uint64_t start, ByteWriter& bytes) {
  ThriftStruct out(bytes);
  out.list(1, Wire::Struct, chunk.pages.size());
  std::uint64_t offset = start + chunk.dictionary_bytes;
  for (std::uint64_t row = 0; const PageRecord& page : chunk.pages) {
    out.element([&](ThriftStruct& location) {
      location.i64(1, std::exchange(offset, offset + page.bytes));
      location.i32(2, page.bytes);
      location.i64(3, std::exchange(row, row + page.rows));
    });
  }
  out.end();
}

class FooterWriter {
 public:
  FooterWriter(const FileLayout& layout, const GroupRecords& records, const ByteSink& write)
      : layout_(layout), records_(records), sink_(write) {}

  void write() {
    write_indexes();
    const std::uint64_t start = sink_.size();
    write_metadata();
    const std::uint64_t size = sink_.size() - start;
    if (size > std::numeric_limits<std::int32_t>::max()) {
      Diagnostic::error("E408", "cannot write Parquet: the file's footer would be over 2 GB")
          .at(layout_.request.sink.span)
          .help("write several files, with `split` or `partition_by`")
          .exits(ExitCode::Io)
          .raise();
    }
    sink_.buffer().append_raw(static_cast<std::uint32_t>(size));
    sink_.append(kMagic);
    sink_.flush();
  }

 private:
  void for_each_group(const auto& visit) {
    next_chunk_ = kMagic.size();
    records_([&](std::string_view record) {
      visit(deserialised<GroupRecord>(record));
      sink_.flush_if_full();
    });
  }

  void write_indexes() {
    for_each_group([&](const GroupRecord& group) {
      ++groups_;
      rows_ += group.rows;
      for (const ChunkRecord& chunk : group.chunks) {
        sink_.append(chunk.column_index);
        next_chunk_ += stored_bytes(chunk);
      }
    });
    next_column_index_ = next_chunk_;
    next_offset_index_ = next_chunk_ + sink_.size();
    for_each_group([&](const GroupRecord& group) {
      for (const ChunkRecord& chunk : group.chunks) {
        write_offset_index(chunk, next_chunk_, sink_.buffer());
        next_chunk_ += stored_bytes(chunk);
      }
    });
  }

  void write_metadata() {
    ThriftStruct out(sink_.buffer());
    out.i32(1, 2);
    write_schema(layout_.columns->all, 2, out);
    out.i64(3, rows_);
    out.list(4, Wire::Struct, groups_);
    for_each_group([&](const GroupRecord& group) {
      out.element([&](ThriftStruct& fields) { write_group(group, fields); });
    });
    out.list(5, Wire::Struct, 1);
    out.element([&](ThriftStruct& pair) {
      pair.binary(1, kArrowSchemaKey);
      pair.binary(2, encode_arrow_schema(layout_.columns->all));
    });
    out.binary(6, kCreatedBy);
    out.list(7, Wire::Struct, layout_.leaves.size());
    for (std::size_t i = 0; i < layout_.leaves.size(); ++i)
      out.element([](ThriftStruct& order) { order.marker(1); });
    out.end();
  }

  void write_group(const GroupRecord& group, ThriftStruct& out) {
    const std::uint64_t start = next_chunk_;
    std::uint64_t uncompressed = 0;
    out.list(1, Wire::Struct, group.chunks.size());
    for (std::size_t leaf = 0; const ChunkRecord& chunk : group.chunks) {
      out.element(
          [&](ThriftStruct& fields) { write_chunk(layout_.leaves[leaf++], chunk, fields); });
      uncompressed += chunk.uncompressed_bytes;
    }
    out.i64(2, uncompressed);
    out.i64(3, group.rows);
    write_sorting(out);
    out.i64(5, start);
    out.i64(6, next_chunk_ - start);
  }

  /// Parquet sorts by leaves, so the list ends before a nested column.
  void write_sorting(ThriftStruct& out) const {
    const std::span<const Member> columns = layout_.columns->all;
    std::span<const WriteRequest::SortedBy> keys = layout_.request.sorted_by;
    const auto is_nested = [&](const auto& key) { return columns[key.column].type.has_members(); };
    keys = keys.first(std::ranges::find_if(keys, is_nested) - keys.begin());
    if (keys.empty()) return;
    out.list(4, Wire::Struct, keys.size());
    for (const WriteRequest::SortedBy& key : keys) {
      std::size_t leaf = 0;
      for (const Member& before : columns.first(key.column)) leaf += leaf_count(before.type);
      out.element([&](ThriftStruct& sorting) {
        sorting.i32(1, leaf);
        sorting.flag(2, key.descending);
        sorting.flag(3, key.nulls_first);
      });
    }
  }

  void write_chunk(const Leaf& leaf, const ChunkRecord& chunk, ThriftStruct& out) {
    out.i64(2, 0);
    out.nested(3, [&](ThriftStruct& fields) { write_chunk_metadata(leaf, chunk, fields); });
    offset_index_.clear();
    write_offset_index(chunk, next_chunk_, offset_index_);
    out.i64(4, next_offset_index_);
    out.i32(5, offset_index_.size());
    if (!chunk.column_index.empty()) {
      out.i64(6, next_column_index_);
      out.i32(7, chunk.column_index.size());
    }
    next_chunk_ += stored_bytes(chunk);
    next_offset_index_ += offset_index_.size();
    next_column_index_ += chunk.column_index.size();
  }

  void write_chunk_metadata(const Leaf& leaf, const ChunkRecord& chunk, ThriftStruct& out) const {
    std::map<std::pair<PageType, Encoding>, int> page_counts;
    if (chunk.dictionary_bytes > 0) page_counts[{PageType::Dictionary, Encoding::Plain}] = 1;
    for (const PageRecord& page : chunk.pages) ++page_counts[{PageType::Data, page.encoding}];
    std::set<Encoding> encodings = {Encoding::Rle};
    for (const auto& [kind, count] : page_counts) encodings.insert(kind.second);

    out.i32(1, leaf.physical);
    out.list(2, Wire::I32, encodings.size());
    for (const Encoding encoding : encodings) out.number_element(encoding);
    out.list(3, Wire::Binary, leaf.path.size());
    for (const std::string& name : leaf.path) out.binary_element(name);
    out.i32(4, layout_.codec);
    out.i64(5, chunk.levels);
    out.i64(6, chunk.uncompressed_bytes);
    out.i64(7, stored_bytes(chunk));
    out.i64(9, next_chunk_ + chunk.dictionary_bytes);
    if (chunk.dictionary_bytes > 0) out.i64(11, next_chunk_);
    out.encoded(12, chunk.statistics);
    out.list(13, Wire::Struct, page_counts.size());
    for (const auto& [kind, count] : page_counts) {
      out.element([&](ThriftStruct& pages) {
        pages.i32(1, kind.first);
        pages.i32(2, kind.second);
        pages.i32(3, count);
      });
    }
  }

  const FileLayout& layout_;
  const GroupRecords& records_;
  BufferedSink sink_;
  std::uint64_t groups_ = 0;
  std::uint64_t rows_ = 0;
  // Offsets in the file.
  std::uint64_t next_chunk_ = 0;
  std::uint64_t next_column_index_ = 0;
  std::uint64_t next_offset_index_ = 0;
  ByteWriter offset_index_;
};

}  // namespace

std::string encode_record(const GroupRecord& record) { return serialised(record); }

void write_footer(const FileLayout& layout, const GroupRecords& records, const ByteSink& write) {
  FooterWriter(layout, records, write).write();
}

void BufferedSink::append(std::string_view bytes) {
  if (bytes.size() < kWriteBytes) {
    buffer_.append(bytes);
    return flush_if_full();
  }
  flush();
  write_(bytes);
  written_ += bytes.size();
}

void BufferedSink::flush_if_full() {
  if (buffer_.size() >= kWriteBytes) flush();
}

void BufferedSink::flush() {
  if (buffer_.size() > 0) write_(buffer_.view());
  written_ += buffer_.size();
  buffer_.clear();
}

}  // namespace headrace::parquet::writing

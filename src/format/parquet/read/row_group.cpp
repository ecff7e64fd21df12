#include "format/parquet/read/row_group.h"

#include <algorithm>
#include <map>

#include "base/memory.h"
#include "base/strings.h"
#include "format/parquet/read/statistics.h"
#include "format/typed/conform.h"

namespace headrace::parquet {

std::vector<StoredColumn> stored_columns(const FileSchema& schema) {
  std::vector<StoredColumn> columns;
  columns.reserve(schema.columns.size());
  for (const Node& column : schema.columns)
    columns.push_back({column.name, column.type, column.lacking});
  return columns;
}

ParquetFile::ParquetFile(const InputFile& input, const ReadRequest& asked)
    : name(input.name),
      file(open_typed_file(input, "Parquet")),
      request(asked),
      footer(read_footer(file)),
      columns(place_columns(stored_columns(footer.schema), request, name)) {
  for (std::size_t place = 0; place < columns.decoded.size(); ++place) {
    first_leaf.push_back(leaves.size());
    for (std::size_t i = 0; i < node(place).leaf_count; ++i)
      leaves.push_back(node(place).first_leaf + i);
  }
  for (std::size_t i = 0; i < request.options.columns.size(); ++i) {
    const std::optional<std::size_t> place = columns.places[i];
    is_as_declared.push_back(place && !request.checks_all &&
                             needs_no_conforming(node(*place).type, request.options.columns[i]));
  }
  if (leaves.empty() && !footer.schema.leaves.empty()) leaves.push_back(0);
}

RowGroup::RowGroup(std::shared_ptr<const ParquetFile> source, std::size_t index, FileWindow& window)
    : source_(std::move(source)), index_(index), is_listed_(source_->leaves.size()) {
  const Footer& footer = source_->footer;
  for (ChunkEntry& entry : read_chunk_entries(window, footer, index, source_->leaves)) {
    const Leaf& leaf = footer.schema.leaves[source_->leaves[chunks_.size()]];
    chunks_.push_back(
        std::make_unique<ColumnChunk>(leaf, std::move(entry), index, rows(), source_->request));
  }
}

std::span<const std::unique_ptr<ColumnChunk>> RowGroup::chunks_of(std::size_t place) const {
  return std::span(chunks_).subspan(source_->first_leaf[place], source_->node(place).leaf_count);
}

std::uint64_t RowGroup::row_bytes() const {
  double bytes = 0;
  for (const auto& chunk : chunks_) {
    const Kind kind = chunk->leaf.type.kind;
    bytes += static_cast<double>(chunk->entry.values) * static_cast<double>(value_width(kind));
    if (holds_text(kind)) bytes += static_cast<double>(chunk->entry.unpacked_bytes);
  }
  return static_cast<std::uint64_t>(std::clamp(bytes / static_cast<double>(rows()), 1.0, 0x1p40));
}

std::optional<std::size_t> RowGroup::tested_chunk(std::size_t column) const {
  const std::optional<std::size_t> place = source_->columns.places[column];
  if (!place) return std::nullopt;
  const Node& node = source_->node(*place);
  if (!node.children.empty() || !keeps_values(node.type, source_->request.options.columns[column]))
    return std::nullopt;
  return source_->first_leaf[*place];
}

ColumnRange RowGroup::range_of(std::size_t chunk) const {
  return range_of_chunk(source_->footer, source_->leaves[chunk], chunks_[chunk]->entry);
}

bool RowGroup::may_be_wanted() const {
  const auto& test = source_->request.may_be_wanted;
  return !test || test([&](std::size_t column) {
    const std::optional<std::size_t> chunk = tested_chunk(column);
    return chunk ? range_of(*chunk) : ColumnRange();
  });
}

std::uint64_t RowGroup::fetch() {
  const ReadFile& file = source_->file.unchecked();
  if (file.room_ahead() == 0) return 0;
  const std::uint64_t end = source_->footer.data_end;
  std::vector<ByteRange> ranges;
  std::uint64_t bytes = 0;
  for (const auto& chunk : chunks_) {
    const std::uint64_t start = std::min(chunk->entry.first_page, end);
    bytes += ranges.emplace_back(start, std::min(chunk->entry.packed_bytes, end - start)).size;
  }
  std::call_once(fetching_, [&] { fetched_ = file.read_ahead(ranges); });
  return bytes;
}

bool RowGroup::may_have_nulls(std::size_t place) const {
  const Node& node = source_->node(place);
  return node.type.nullable && (!node.children.empty() || chunks_of(place)[0]->entry.nulls != 0);
}

ColumnChunk& RowGroup::listed(std::size_t chunk, FileWindow& window) {
  ColumnChunk& pages = *chunks_[chunk];
  if (is_listed_[chunk]) return pages;
  is_listed_[chunk] = true;
  pages.list_pages(window, source_->footer.data_end);
  const std::uint64_t bytes = std::max(pages.unreadable_page(), pages.dictionary_bytes());
  if (source_->columns.decoded.empty() ||
      bytes <= source_->request.memory_limit / kLimitPerPageByte)
    return pages;
  Diagnostic::error("E310", formatted("a page of {} in {} takes {} once it is unpacked, which does "
                                      "not fit the memory limit",
                                      pages.name(), printable(source_->name), byte_size(bytes)))
      .help(formatted("raise `--memory-limit` to {}M, or have the file written with smaller pages",
                      (bytes * kLimitPerPageByte / kMegabyte) + 1))
      .raise();
}

void RowGroup::find_wanted_rows(FileWindow& window) {
  wanted_ = {{0, rows()}};
  const ReadRequest& request = source_->request;
  if (!request.may_be_wanted) return;
  const auto may_hold = [&](std::size_t chunk, const Value& value) {
    // The chunks of an object are on their way by now, and its filter would be one more wait.
    if (!fetched_ && !bloom_filter_may_hold(source_->footer, *chunks_[chunk], value, window))
      return false;
    ColumnChunk& pages = listed(chunk, window);
    // The dictionaries of all the tested columns may be held at once.
    return pages.has_oversize_page() ||
           pages.dictionary_bytes() > request.piece_memory / chunks_.size() ||
           dictionary_may_hold(pages, value, window);
  };
  const bool is_wanted = request.may_be_wanted([&](std::size_t column) {
    const std::optional<std::size_t> chunk = tested_chunk(column);
    if (!chunk) return ColumnRange();
    ColumnRange range = range_of(*chunk);
    range.may_hold = [&, chunk](const Value& value) { return may_hold(*chunk, value); };
    return range;
  });
  is_wanted ? keep_wanted_pages(window) : wanted_.clear();
}

/// Tests each run of rows in which no tested column starts a page.
void RowGroup::keep_wanted_pages(FileWindow& window) {
  struct IndexedPages {
    std::vector<ColumnRange> ranges;
    std::size_t page = 0;
    std::uint64_t start = 0;  ///< Of that page.
  };
  std::map<std::size_t, IndexedPages> indexes;
  wanted_.clear();
  for (std::uint64_t row = 0, end = 0; row < rows(); row = end) {
    end = rows();
    const bool is_wanted = source_->request.may_be_wanted([&](std::size_t column) {
      const std::optional<std::size_t> chunk = tested_chunk(column);
      if (!chunk) return ColumnRange();
      const auto [entry, is_new] = indexes.try_emplace(*chunk);
      auto& [ranges, page, start] = entry->second;
      const ColumnChunk& pages = listed(*chunk, window);
      if (is_new) ranges = ranges_of_pages(source_->footer, source_->leaves[*chunk], pages, window);
      if (ranges.empty()) return range_of(*chunk);
      while (start + pages.pages()[page].values <= row) start += pages.pages()[page++].values;
      end = std::min(end, start + pages.pages()[page].values);
      return ranges[page];
    });
    if (!is_wanted) continue;
    if (wanted_.empty() || wanted_.back().end() < row) wanted_.push_back({row, 0});
    wanted_.back().count = end - wanted_.back().first;
  }
}

/// A block may start in one page and end in the next.
std::uint64_t RowGroup::memory_of(std::size_t place) const {
  std::uint64_t bytes = 0;
  for (const auto& chunk : chunks_of(place)) {
    // Only staging can read it, as it copies what it takes from a page.
    if (chunk->has_oversize_page()) return source_->request.piece_memory + 1;
    bytes += chunk->dictionary_bytes() +
             (chunk->largest_page() * std::min<std::size_t>(chunk->pages().size(), 2));
  }
  return bytes;
}

void RowGroup::choose_staged_columns() {
  const ReadRequest& request = source_->request;
  std::vector<std::pair<std::uint64_t, std::size_t>> columns;
  std::uint64_t total = 0;
  for (std::size_t place = 0; place < source_->first_leaf.size(); ++place)
    total += columns.emplace_back(memory_of(place), place).first;
  if (total <= request.piece_memory || !request.new_store) return;
  store_ = request.new_store();
  std::ranges::sort(columns, std::greater());
  // The other half is for records, and for the column that is being staged.
  for (auto next = columns.begin(); total > request.piece_memory / 2; total -= next++->first)
    stagings_.push_back(std::make_unique<Staging>(next->second));
}

void RowGroup::stage(Staging& staging, Workspace& work) {
  constexpr std::uint64_t kLeastRecord = std::uint64_t{2} << 10;
  constexpr std::uint64_t kLargestRecord = std::uint64_t{256} << 10;
  const ReadRequest& request = source_->request;
  // The process has room for only one column that is larger than a piece may be.
  static std::mutex oversize;
  std::unique_lock alone(oversize, std::defer_lock);
  if (memory_of(staging.place) > request.piece_memory) alone.lock();
  const std::uint64_t record_bytes =
      std::clamp(request.piece_memory / 8 / stagings_.size(), kLeastRecord, kLargestRecord);
  try {
    staging.column.emplace(
        *make_column_reader(source_->node(staging.place), chunks_of(staging.place)), rows(), work,
        store_, record_bytes, request.memory_limit / kLimitPerRowByte);
  } catch (const BlockTooLarge&) {
    raise_row_too_large(formatted("a row in row group {}", index_ + 1));
  }
  for (const auto& chunk : chunks_of(staging.place)) chunk->drop_dictionary();
  if (alone) work.window.release();
}

void RowGroup::prepare(Workspace& work) {
  if (const std::scoped_lock lock(mutex_); !std::exchange(is_prepared_, true)) {
    try {
      fetch();
      find_wanted_rows(work.window);
      for (std::size_t i = 0; !wanted_.empty() && i < chunks_.size(); ++i) listed(i, work.window);
      if (!wanted_.empty()) choose_staged_columns();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }
  if (failure_) std::rethrow_exception(failure_);
  // First those that no other thread is at, and then all.
  for (const bool waits : {false, true}) {
    for (const std::unique_ptr<Staging>& staging : stagings_) {
      std::unique_lock lock(staging->mutex, std::defer_lock);
      if (waits) lock.lock();
      if (!(waits || lock.try_lock()) || staging->column) continue;
      try {
        stage(*staging, work);
      } catch (...) {
        // So that each piece reports the first column that fails.
        if (waits) throw;
      }
    }
  }
}

GroupCursor RowGroup::take_cursor(std::uint64_t row) {
  GroupCursor cursor;
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(idle_, [&](GroupCursor& idle) {
      if (idle.next_row > row) return false;
      if (idle.next_row >= cursor.next_row) std::swap(cursor, idle);
      return true;
    });
  }
  if (!cursor.readers.empty()) return cursor;
  cursor.readers.resize(source_->first_leaf.size());
  for (const auto& staging : stagings_)
    cursor.readers[staging->place] = staging->column->make_reader();
  for (std::size_t place = 0; place < cursor.readers.size(); ++place) {
    if (!cursor.readers[place])
      cursor.readers[place] = make_column_reader(source_->node(place), chunks_of(place));
  }
  return cursor;
}

void RowGroup::put_back(GroupCursor cursor) {
  const std::scoped_lock lock(mutex_);
  if (cursor.next_row < rows()) idle_.push_back(std::move(cursor));
}

void RowGroup::raise_row_too_large(std::string_view row) const {
  Diagnostic::error(
      "E310", formatted("{} of {} takes more than {}, which does not fit the memory limit", row,
                        printable(source_->name),
                        byte_size(source_->request.memory_limit / kLimitPerRowByte)))
      .help("raise `--memory-limit`")
      .raise();
}

}  // namespace headrace::parquet

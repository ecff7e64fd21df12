// A piece is a row group, or a run of the rows of a large one. The footer alone says where pieces
// start, so all other work is done as they are loaded. A block decodes a column when it is asked
// for it: those that a filter reads first, and then the others for the rows that pass.
#include "format/parquet/read/reader.h"

#include <algorithm>
#include <deque>

#include "base/memory.h"
#include "base/strings.h"
#include "format/parquet/read/row_group.h"
#include "format/parquet/read/statistics.h"
#include "format/typed/conform.h"
#include "format/typed/stored_block.h"

namespace headrace::parquet {
namespace {

class PageBlock final : public StoredBlock {
 public:
  PageBlock(const RowGroup& group, RowSpan rows, std::uint64_t rows_before, GroupCursor& cursor,
            Workspace& work)
      : StoredBlock(group.source().request, rows.count, rows_before + rows.first),
        group_(group),
        source_(group.source()),
        rows_(rows),
        cursor_(cursor),
        work_(work),
        whole_(cursor.readers.size()) {}

  Encoded read_encoded(std::size_t column, const Rows* rows, RowFailures& failures) override {
    const std::optional<std::size_t> place = source_.columns.places[column];
    if (!place || !needs_no_check(column, *place))
      return StoredBlock::read_encoded(column, rows, failures);
    const ColumnSpec& spec = source_.request.options.columns[column];
    if (rows != nullptr && rows->empty()) return {Column::allocate(spec.column_type().kind, 0)};
    RowFailures unheld;
    Encoded values = cursor_.readers[*place]->read(rows_, rows, work_, unheld);
    const bool has_false_null = values.values.null_mask() != nullptr && !allows_nulls(spec);
    if (unheld.empty() && !has_false_null) return values;
    // That way words the failures. It finds those of the other rows too, which must not count, or
    // the size of a block would decide which row is named.
    RowFailures worded;
    values = StoredBlock::read_encoded(column, rows, worded);
    for (RowFailure& failure : worded.all()) {
      if (rows == nullptr || std::ranges::binary_search(*rows, failure.row))
        failures.add(std::move(failure));
    }
    return values;
  }

  std::optional<Column> read_key(std::size_t key) override {
    const std::size_t column = source_.request.options.columns.size() + key;
    if (!source_.columns.places[column]) return std::nullopt;
    RowFailures ignored;
    return as_stored(column, ignored);
  }

 private:
  struct Whole {
    Encoded values;
    RowFailures failures;
  };

  static bool allows_nulls(const ColumnSpec& spec) {
    return spec.column_type().nullable && !spec.required;
  }

  /// What the Source declares is checked in every row, so only these are decoded for fewer.
  bool needs_no_check(std::size_t column, std::size_t place) const {
    return source_.is_as_declared[column] &&
           (allows_nulls(source_.request.options.columns[column]) || !group_.may_have_nulls(place));
  }

  Encoded encoded_as_stored(std::size_t column, RowFailures& failures) const override {
    const std::optional<std::size_t> place = source_.columns.places[column];
    if (!place) return {Column::nulls(Kind::Null, size())};
    std::unique_ptr<Whole>& whole = whole_[*place];
    if (!whole) {
      whole = std::make_unique<Whole>();
      whole->values = cursor_.readers[*place]->read(rows_, nullptr, work_, whole->failures);
    }
    for (const RowFailure& failure : whole->failures.all()) failures.add(failure);
    return whole->values;
  }

  Column as_stored(std::size_t column, RowFailures& failures) const override {
    return encoded_as_stored(column, failures).flat();
  }

  const RowGroup& group_;
  const ParquetFile& source_;
  RowSpan rows_;
  GroupCursor& cursor_;
  Workspace& work_;
  /// Dead letters read the columns again.
  mutable std::vector<std::unique_ptr<Whole>> whole_;
};

/// The pages in which a piece starts. The piece before ends in them, and keeps them too.
using FirstPages = std::vector<std::shared_ptr<const PageBytes>>;

struct GroupPiece final : FilePiece {
  void load(const std::function<void(RowBlock&)>& on_block) override {
    in_file(group->source().name, [&] { load_blocks(on_block); });
  }
  std::uint64_t bytes() const override { return file_bytes; }

  void load_blocks(const std::function<void(RowBlock&)>& on_block) {
    Workspace work(group->source().file);
    group->prepare(work);
    const std::span<const RowSpan> all = group->wanted();
    auto wanted = std::ranges::upper_bound(all, rows.first, {}, &RowSpan::end);
    if (wanted == all.end() || wanted->first >= rows.end()) return;
    GroupCursor cursor = group->take_cursor(rows.first);
    FirstPages found;
    work.first_pages = &found;
    work.piece_start = rows.first;
    for (; wanted != all.end() && wanted->first < rows.end(); ++wanted) {
      const std::uint64_t end = std::min(wanted->end(), rows.end());
      for (std::uint64_t row = std::max(wanted->first, rows.first); row < end;) {
        row += pass_block({row, end - row}, cursor, work, on_block);
        // Unless the piece before has ended.
        if (const auto kept = first_pages.lock(); kept && kept->empty()) kept->swap(found);
        found.clear();
      }
    }
    cursor.next_row = rows.end();
    group->put_back(std::move(cursor));
    next_pages = nullptr;
  }

  /// Returns how many of the rows were in it.
  std::uint64_t pass_block(RowSpan left, GroupCursor& cursor, Workspace& work,
                           const std::function<void(RowBlock&)>& on_block) {
    const ReadRequest& request = group->source().request;
    // It should stay in the cache, but each column has a cost for each block, in time and in
    // memory.
    constexpr std::uint64_t kBytesPerLeaf = 2048;
    const std::uint64_t for_leaves = group->source().leaves.size() * kBytesPerLeaf;
    const std::uint64_t usual_bytes =
        std::min(kMegabyte + for_leaves, (request.piece_memory / 8) + (for_leaves / 4));
    if (block_rows == 0) block_rows = std::max<std::uint64_t>(usual_bytes / group->row_bytes(), 1);
    while (true) {
      const RowSpan span{left.first, std::min({left.count, block_rows, request.batch_rows})};
      work.allowance = {span.count == 1 ? request.memory_limit / kLimitPerRowByte
                                        : 4 * usual_bytes};
      try {
        PageBlock block(*group, span, rows_before, cursor, work);
        on_block(block);
        if (span.count == block_rows && work.allowance.spent < usual_bytes / 4) block_rows *= 2;
        return span.count;
      } catch (const BlockTooLarge&) {
        if (span.count == 1)
          group->raise_row_too_large(formatted("row {}", rows_before + span.first + 1));
        block_rows = std::max<std::uint64_t>(span.count / 4, 1);
      }
    }
  }

  std::shared_ptr<RowGroup> group;
  RowSpan rows;
  std::uint64_t rows_before = 0;  ///< The group, in the file.
  std::uint64_t file_bytes = 0;
  std::weak_ptr<FirstPages> first_pages;
  std::shared_ptr<FirstPages> next_pages;
  std::uint64_t block_rows = 0;
};

/// So many that a Sink can hold a piece's rows until its turn.
std::uint64_t rows_in_piece(const RowGroup& group) {
  constexpr std::uint64_t kPieceBytes = 12 * kMegabyte;
  constexpr std::uint64_t kFewestRows = 1024;
  constexpr std::uint64_t kMostRows = 192 << 10;
  const std::uint64_t most = std::clamp(kPieceBytes / group.row_bytes(), kFewestRows, kMostRows);
  const std::uint64_t pieces = (group.rows() + most - 1) / most;
  return (group.rows() + pieces - 1) / pieces;
}

std::uint64_t bytes_per_group(const Footer& footer, std::uint64_t file_size) {
  return file_size / std::max<std::size_t>(footer.groups.size(), 1);
}

class GroupReader final : public FileReader {
 public:
  GroupReader(const InputFile& input, const ReadRequest& request, FileSplit split)
      : source_(std::make_shared<const ParquetFile>(input, request)),
        window_(source_->file),
        group_bytes_(bytes_per_group(source_->footer, input.size)),
        split_(split) {}

  std::unique_ptr<FilePiece> next_piece() override {
    if (!group_ && !in_file(source_->name, [&] { return start_group(); })) return nullptr;
    auto piece = std::make_unique<GroupPiece>();
    piece->group = group_;
    piece->rows = {row_, std::min(piece_rows_, group_->rows() - row_)};
    piece->rows_before = rows_before_;
    piece->first_pages = next_pages_;
    next_pages_ = piece->next_pages = std::make_shared<FirstPages>();
    // The group's bytes are spread over its pieces.
    piece->file_bytes =
        unreported_bytes_ / ((group_->rows() - row_ + piece_rows_ - 1) / piece_rows_);
    unreported_bytes_ -= piece->file_bytes;
    row_ = piece->rows.end();
    if (row_ == group_->rows()) rows_before_ += std::exchange(group_, nullptr)->rows();
    return piece;
  }

  std::optional<std::uint64_t> row_count() const override {
    std::uint64_t rows = 0;
    for (const GroupEntry& group : source_->footer.groups) rows += group.rows;
    return rows;
  }

 private:
  bool start_group() {
    const std::vector<GroupEntry>& groups = source_->footer.groups;
    while (is_in_split(next_group_)) {
      const std::size_t index = next_group_++;
      if (index * group_bytes_ >= split_.from) {
        unreported_bytes_ += group_bytes_;
        if (groups[index].rows > 0) group_ = std::make_shared<RowGroup>(source_, index, window_);
      }
      if (group_ && group_->may_be_wanted()) {
        row_ = 0;
        piece_rows_ = rows_in_piece(*group_);
        if (source_->request.loads_every_piece) fetch_ahead(index);
        return true;
      }
      group_ = nullptr;
      rows_before_ += groups[index].rows;
    }
    return false;
  }

  /// Has the group that is starting fetched, and as many after it as there is room for.
  void fetch_ahead(std::size_t current) {
    constexpr std::size_t kMostGroups = 64;
    if (group_->fetch() == 0) return;
    for (; !ahead_.empty() && ahead_.front().index <= current; ahead_.pop_front())
      bytes_ahead_ -= ahead_.front().bytes;
    const std::uint64_t room = source_->file.unchecked().room_ahead();
    for (next_ahead_ = std::max(next_ahead_, current + 1);
         is_in_split(next_ahead_) && bytes_ahead_ < room && ahead_.size() < kMostGroups;
         ++next_ahead_) {
      try {
        auto group = std::make_unique<RowGroup>(source_, next_ahead_, window_);
        if (group->rows() == 0 || !group->may_be_wanted()) continue;
        bytes_ahead_ += ahead_.emplace_back(next_ahead_, group->fetch(), std::move(group)).bytes;
      } catch (const Damage&) {
        // It is reported in its turn.
        return;
      }
    }
  }

  bool is_in_split(std::size_t group) const {
    return group < source_->footer.groups.size() && group * group_bytes_ < split_.to;
  }

  struct GroupAhead {
    std::size_t index;
    std::uint64_t bytes;
    std::unique_ptr<RowGroup> group;
  };

  std::shared_ptr<const ParquetFile> source_;
  FileWindow window_;
  std::uint64_t group_bytes_;
  FileSplit split_;
  std::size_t next_group_ = 0;
  std::shared_ptr<RowGroup> group_;
  std::uint64_t rows_before_ = 0;
  std::uint64_t row_ = 0;
  std::uint64_t piece_rows_ = 0;
  std::uint64_t unreported_bytes_ = 0;
  std::weak_ptr<FirstPages> next_pages_;
  std::deque<GroupAhead> ahead_;
  std::size_t next_ahead_ = 0;
  std::uint64_t bytes_ahead_ = 0;
};

Footer footer_of(const InputFile& file) {
  return in_file(file.name, [&] { return read_footer(open_typed_file(file, "Parquet")); });
}

}  // namespace

std::unique_ptr<FileReader> open_file(const InputFile& file, const ReadRequest& request,
                                      FileSplit split) {
  if (is_empty_part(file)) return open_empty_part(file);
  return in_file(file.name, [&] { return std::make_unique<GroupReader>(file, request, split); });
}

std::vector<std::uint64_t> find_split_points(const InputFile& file,
                                             std::span<const std::uint64_t> near) {
  if (is_empty_part(file)) return {};
  const Footer footer = footer_of(file);
  std::vector<std::uint64_t> starts;
  for (std::size_t group = 1; group < footer.groups.size(); ++group) {
    const std::uint64_t start = group * bytes_per_group(footer, file.size);
    const auto later = std::ranges::upper_bound(near, start);
    if (later != near.begin()) starts.push_back(start);
    near = {later, near.end()};
  }
  return starts;
}

std::vector<StoredColumn> read_columns(const InputFile& file) {
  return stored_columns(footer_of(file).schema);
}

FileStatistics read_file_statistics(const InputFile& file) {
  return in_file(file.name, [&] {
    const VersionedFile opened = open_typed_file(file, "Parquet");
    FileWindow window(opened);
    return statistics_of_file(read_footer(opened), window);
  });
}

}  // namespace headrace::parquet

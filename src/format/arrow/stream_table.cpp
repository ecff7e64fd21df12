#include "format/arrow/stream_table.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <optional>
#include <utility>

#include "format/arrow/batch_block.h"
#include "format/arrow/types.h"
#include "format/memory_table.h"
#include "format/typed/conform.h"
#include "format/typed/stored_block.h"

namespace headrace {
namespace {

constexpr std::string_view kName = "the Arrow table";
constexpr std::string_view kUseCache = "call `cache()` on the frame, to read it once and keep it";
constexpr std::size_t kBlocksInPiece = 4;

void check(ArrowStream& stream, int status) {
  if (status == 0) return;
  const char* const cause = stream.get()->get_last_error(stream.get());
  Diagnostic::error("E452",
                    formatted("cannot read {}: {}", kName,
                              printable(cause != nullptr ? cause : std::strerror(status), 2000)))
      .exits(ExitCode::Io)
      .raise();
}

BatchSchema schema_of(ArrowStream& stream) {
  if (!stream) Diagnostic::error("E452", "the Arrow stream has been released or consumed").raise();
  arrow_c::Owned<ArrowSchema> schema;
  check(stream, stream.get()->get_schema(stream.get(), schema.get()));
  if (std::string_view(schema->format) == "+s") return BatchSchema(std::move(schema));
  const StoredColumn column = arrow_c::import_field(*schema);
  Diagnostic::error("E452", formatted("the Arrow stream holds one column of {}, and not a table",
                                      printable(describe(column))))
      .help("give it a name by putting it in a table")
      .raise();
}

/// What the reader and the pieces of one stream share.
struct Layout {
  Layout(BatchSchema schema, const ReadRequest& asked) : table(std::move(schema)), request(asked) {
    const std::vector<StoredColumn>& columns = table.columns;
    for (std::size_t i = 0; i < request.options.columns.size(); ++i) {
      const ColumnSpec& spec = request.options.columns[i];
      const auto found = std::ranges::find(columns, spec.name_in_file(), &StoredColumn::name);
      std::optional<std::size_t>& place = places.emplace_back();
      if (!StoredBlock::is_read(request, i)) continue;
      if (found != columns.end()) place = found - columns.begin();
      if (place ? spec.stored && is_as_planned(*found, spec) : !spec.stored) continue;
      Diagnostic::error("E452",
                        formatted("the column `{}` of {} has changed since it was described",
                                  printable(spec.name_in_file()), kName))
          .exits(ExitCode::Io)
          .raise();
    }
  }

  BatchSchema table;
  const ReadRequest& request;
  /// For each column of the request that is read, where the stream has it.
  std::vector<std::optional<std::size_t>> places;
};

class StreamPiece final : public FilePiece {
 public:
  StreamPiece(std::shared_ptr<const Layout> layout, BatchRows rows)
      : layout_(std::move(layout)), rows_(std::move(rows)) {}

  void load(const std::function<void(RowBlock&)>& on_block) override {
    for_each_block(rows_, layout_->table, layout_->places, layout_->request, on_block);
  }
  std::uint64_t bytes() const override { return 0; }

 private:
  std::shared_ptr<const Layout> layout_;
  BatchRows rows_;
};

class StreamReader final : public FileReader {
 public:
  /// `gave_rows` tells whether any read of the table did.
  StreamReader(ArrowStream stream, const ReadRequest& request, std::atomic<bool>& gave_rows)
      : stream_(std::move(stream)),
        layout_(std::make_shared<Layout>(schema_of(stream_), request)),
        gave_rows_(gave_rows),
        expects_rows_(gave_rows) {}

  std::unique_ptr<FilePiece> next_piece() override {
    while (left_.count == 0) {
      if (!next_batch()) return nullptr;
    }
    BatchRows piece = left_;
    piece.count = std::min(left_.count, kBlocksInPiece * layout_->request.batch_rows);
    left_.skip(piece.count);
    gave_rows_ = true;
    return std::make_unique<StreamPiece>(layout_, std::move(piece));
  }

 private:
  bool next_batch() {
    left_.owner.reset();
    auto batch = std::make_shared<arrow_c::Owned<ArrowArray>>();
    check(stream_, stream_.get()->get_next(stream_.get(), batch->get()));
    if (!*batch) {
      if (expects_rows_ && left_.rows_before == 0) raise_used_up();
      return false;
    }
    if (std::cmp_not_equal((*batch)->n_children, layout_->table.columns.size())) {
      Diagnostic::error("E452", formatted("a batch of {} does not have its columns", kName))
          .exits(ExitCode::Io)
          .raise();
    }
    left_ = {batch, batch->get(), 0, static_cast<std::size_t>((*batch)->length), left_.rows_before};
    return true;
  }

  [[noreturn]] static void raise_used_up() {
    Diagnostic::error("E452",
                      formatted("{} gave rows before and gives none now, so it seems to be a "
                                "stream that can be read only once",
                                kName))
        .help(std::string(kUseCache))
        .exits(ExitCode::Io)
        .raise();
  }

  ArrowStream stream_;
  std::shared_ptr<const Layout> layout_;
  std::atomic<bool>& gave_rows_;
  bool expects_rows_;
  BatchRows left_;
};

class StreamTable final : public MemoryTable {
 public:
  explicit StreamTable(ArrowProducer producer)
      : MemoryTable({.parts = {{.name = std::string(kName)}},
                     .stored = schema_of(producer.first).columns,
                     .is_one_shot = !producer.again}),
        unread_(producer.keeps_first ? std::move(producer.first) : ArrowStream()),
        again_(std::move(producer.again)),
        rows_(producer.rows) {}

  std::optional<std::uint64_t> row_count() const override { return rows_; }

  std::unique_ptr<FileReader> open(std::size_t /*part*/,
                                   const ReadRequest& request) const override {
    ArrowStream stream = take_unread();
    if (!stream && !again_) {
      Diagnostic::error("E452",
                        "the Arrow stream can be read only once, and an earlier demand read it")
          .help(std::string(kUseCache))
          .exits(ExitCode::Io)
          .raise();
    }
    return std::make_unique<StreamReader>(stream ? std::move(stream) : again_(), request,
                                          gave_rows_);
  }

 private:
  ArrowStream take_unread() const {
    const std::scoped_lock lock(mutex_);
    return std::move(unread_);
  }

  mutable std::mutex mutex_;
  mutable ArrowStream unread_;
  std::function<ArrowStream()> again_;
  std::optional<std::uint64_t> rows_;
  mutable std::atomic<bool> gave_rows_ = false;
};

}  // namespace

std::shared_ptr<const MemoryTable> make_stream_table(ArrowProducer producer) {
  return std::make_shared<StreamTable>(std::move(producer));
}

}  // namespace headrace

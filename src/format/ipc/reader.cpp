// A file does not say how many rows it has. So its batches are decoded as pieces are handed out,
// and all threads share what follows.
#include <utility>

#include "format/arrow/batch_block.h"
#include "format/arrow/types.h"
#include "format/ipc/files.h"
#include "format/ipc/module.h"
#include "format/typed/typed_file.h"

namespace headrace::ipc {
namespace {

arrow_module::Fault read_for_module(const void* file, std::uint64_t offset, char* into,
                                    std::size_t* bytes) {
  thread_local std::string cause;
  try {
    *bytes = static_cast<const ReadFile*>(file)->read_at(offset, into, *bytes);
    return nullptr;
  } catch (const std::exception& error) {
    return (cause = error.what()).c_str();
  }
}

struct RecordBatch {
  BatchSchema table;
  arrow_c::Owned<ArrowArray> array;

  std::size_t size() const { return static_cast<std::size_t>(array->length); }
};

/// A file as the module sees it. Every failure names the file. A call raises if the file has
/// changed since it was selected.
class IpcFile {
 public:
  using Cursor = arrow_module::Handle<arrow_module::Cursor>;

  explicit IpcFile(const InputFile& file)
      : module_(arrow_module::table()), name_(file.name), file_(open_typed_file(file, kTitle)) {}

  std::vector<StoredColumn> columns() const {
    arrow_c::Owned<ArrowSchema> schema;
    check(module_.read_schema(host_file(), schema.get()));
    return arrow_c::import_fields(*schema);
  }

  /// `columns` ascend.
  Cursor open(std::span<const std::size_t> columns) const {
    arrow_module::Cursor* cursor = nullptr;
    const arrow_module::Fault fault =
        module_.open_cursor(host_file(), columns.data(), columns.size(), &cursor);
    Cursor opened(cursor, module_.close_cursor);
    check(fault);
    return opened;
  }

  std::optional<RecordBatch> next(const Cursor& cursor) const {
    arrow_c::Owned<ArrowSchema> schema;
    arrow_c::Owned<ArrowArray> array;
    check(module_.next_batch(cursor.get(), schema.get(), array.get()));
    if (!array) return std::nullopt;
    return RecordBatch{BatchSchema(std::move(schema)), std::move(array)};
  }

  std::uint64_t position(const Cursor& cursor) const { return module_.position(cursor.get()); }

 private:
  arrow_module::HostFile host_file() const {
    return {&file_.unchecked(), file_.size(), read_for_module};
  }

  void check(arrow_module::Fault fault) const {
    // A change explains any fault, and spoils a call that had none.
    file_.check();
    if (fault != nullptr) raise_unreadable(name_, kTitle, fault);
  }

  const arrow_module::Table& module_;
  std::string name_;
  VersionedFile file_;
};

struct BatchPiece final : FilePiece {
  BatchPiece(const ReadRequest& asked, std::shared_ptr<const ColumnPlaces> places, RecordBatch rows)
      : request(asked), columns(std::move(places)), batch(std::move(rows)) {}

  void load(const std::function<void(RowBlock&)>& on_block) override {
    // Nothing is borrowed, as a slice may share a whole record batch, which must not stay resident.
    for_each_block({nullptr, batch.array.get(), 0, batch.size(), rows_before}, batch.table,
                   columns->places, request, on_block);
  }
  std::uint64_t bytes() const override { return file_bytes; }

  const ReadRequest& request;
  std::shared_ptr<const ColumnPlaces> columns;
  RecordBatch batch;
  std::uint64_t rows_before = 0;
  std::uint64_t file_bytes = 0;
};

class IpcReader final : public FileReader {
 public:
  IpcReader(const InputFile& input, const ReadRequest& request)
      : request_(request),
        file_(input),
        columns_(
            std::make_shared<ColumnPlaces>(place_columns(file_.columns(), request, input.name))),
        cursor_(file_.open(columns_->decoded)) {}

  std::unique_ptr<FilePiece> next_piece() override {
    std::optional<RecordBatch> batch = file_.next(cursor_);
    if (!batch) return nullptr;
    auto piece = std::make_unique<BatchPiece>(request_, columns_, *std::move(batch));
    piece->rows_before = std::exchange(rows_before_, rows_before_ + piece->batch.size());
    const std::uint64_t before = std::exchange(position_, file_.position(cursor_));
    piece->file_bytes = position_ - before;
    return piece;
  }

 private:
  const ReadRequest& request_;
  IpcFile file_;
  std::shared_ptr<const ColumnPlaces> columns_;
  IpcFile::Cursor cursor_;
  std::uint64_t rows_before_ = 0;
  std::uint64_t position_ = 0;
};

}  // namespace

std::unique_ptr<FileReader> open_file(const InputFile& file, const ReadRequest& request) {
  if (is_empty_part(file)) return open_empty_part(file);
  return std::make_unique<IpcReader>(file, request);
}

std::vector<StoredColumn> read_columns(const InputFile& file) { return IpcFile(file).columns(); }

}  // namespace headrace::ipc

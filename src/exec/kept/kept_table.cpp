#include "exec/kept/kept_table.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "exec/run.h"
#include "format/arrow/stored_block.h"
#include "format/file_format.h"
#include "plan/steps/read.h"

namespace headrace {
namespace {

using Tickets = std::span<const BatchStore::Ticket>;

/// What the reader and the pieces of one part share.
struct Layout {
  Layout(const MemoryTable::Shape& shape, const BatchStore& rows, const ReadRequest& asked)
      : store(rows), request(asked), is_settled(!shape.settled.empty()) {
    std::vector<std::string> names;
    names.reserve(shape.settled.size() + shape.stored.size());
    for (const ColumnSpec& column : shape.settled) names.push_back(column.name.text);
    for (const StoredType& column : shape.stored) names.push_back(column.name);
    for (const ColumnSpec& column : request.options.columns) {
      const auto found = std::ranges::find(names, column.name_in_file());
      places.push_back(found == names.end()
                           ? std::nullopt
                           : std::optional(static_cast<ColumnId>(found - names.begin())));
    }
    if (shape.has_undeclared) undeclared = static_cast<ColumnId>(names.size());
  }

  const BatchStore& store;
  const ReadRequest& request;
  bool is_settled;
  /// For each column of the request.
  std::vector<std::optional<ColumnId>> places;
  std::optional<ColumnId> undeclared;
};

class KeptBlock final : public StoredBlock {
 public:
  KeptBlock(const Layout& layout, Batch rows, std::uint64_t rows_before)
      : StoredBlock(layout.request, rows.size(), rows_before),
        layout_(layout),
        rows_(std::move(rows)) {}

  Column read(std::size_t column, RowFailures& failures) override {
    return layout_.is_settled ? as_stored(column, failures) : StoredBlock::read(column, failures);
  }

  Column read_extras(Rows rows) override {
    if (!layout_.undeclared) return StoredBlock::read_extras(rows);
    return take(rows_[*layout_.undeclared], rows);
  }

 private:
  Column as_stored(std::size_t column, RowFailures& /*failures*/) const override {
    const std::optional<ColumnId> place = layout_.places[column];
    return place ? rows_[*place] : Column::nulls(Kind::Null, size());
  }

  const Layout& layout_;
  Batch rows_;
};

class KeptPiece final : public FilePiece {
 public:
  KeptPiece(std::shared_ptr<const Layout> layout, Tickets tickets, std::uint64_t rows_before)
      : layout_(std::move(layout)), tickets_(tickets), rows_before_(rows_before) {}

  void load(const std::function<void(RowBlock&)>& on_block) override {
    const std::size_t most = layout_->request.batch_rows;
    for (const BatchStore::Ticket ticket : tickets_) {
      const Batch rows = layout_->store.get(ticket);
      for (std::size_t first = 0; first < rows.size(); first += most) {
        KeptBlock block(*layout_, rows.slice(first, std::min(most, rows.size() - first)),
                        rows_before_ + first);
        on_block(block);
      }
      rows_before_ += rows.size();
    }
  }
  std::uint64_t bytes() const override { return 0; }

 private:
  std::shared_ptr<const Layout> layout_;
  Tickets tickets_;
  std::uint64_t rows_before_;
};

class KeptReader final : public FileReader {
 public:
  KeptReader(std::shared_ptr<const Layout> layout, Tickets tickets)
      : layout_(std::move(layout)), left_(tickets) {}

  std::unique_ptr<FilePiece> next_piece() override {
    constexpr std::size_t kBatchesInPiece = 2;
    if (left_.empty()) return nullptr;
    std::size_t count = 0;
    std::uint64_t rows = 0;
    while (count < left_.size() && rows < kBatchesInPiece * layout_->request.batch_rows) {
      rows += left_[count++].rows;
    }
    return std::make_unique<KeptPiece>(layout_,
                                       std::exchange(left_, left_.subspan(count)).first(count),
                                       std::exchange(rows_before_, rows_before_ + rows));
  }

 private:
  std::shared_ptr<const Layout> layout_;
  Tickets left_;
  std::uint64_t rows_before_ = 0;
};

Batch read_all(RowBlock& block, const ReadOptions& options, const std::string& name) {
  Batch rows(block.size());
  RowFailures failures;
  for (std::size_t i = 0; i < options.columns.size(); ++i) {
    rows.set(static_cast<ColumnId>(i), block.read(i, failures));
  }
  if (failures.empty()) return rows;
  const RowFailure& first = *std::ranges::min_element(failures.all(), {}, &RowFailure::row);
  std::vector<std::int64_t> numbers(block.size());
  block.row_numbers(numbers);
  Diagnostic::error("E126",
                    formatted("cannot keep row {} of {}, column `{}`: {}", numbers[first.row], name,
                              printable(first.field), first.message))
      .exits(ExitCode::Io)
      .raise();
}

}  // namespace

KeptTable::KeptTable(Shape shape, std::string spill_dir, std::uint64_t memory, bool force_spill)
    : MemoryTable(std::move(shape)),
      spill_(std::move(spill_dir)),
      memory_(memory, force_spill),
      store_(spill_, memory_),
      parts_(this->shape().parts.size()) {}

std::unique_ptr<FileReader> KeptTable::open(std::size_t part, const ReadRequest& request) const {
  return std::make_unique<KeptReader>(std::make_shared<Layout>(shape(), store_, request),
                                      parts_[part]);
}

std::shared_ptr<const MemoryTable> spool_table(Run& run, const Read& read) {
  const MemoryTable& table = *read.table;
  const auto is_needed = [&](const StoredType& column) {
    for (std::size_t i = 0; i < read.fields.size(); ++i) {
      if (read.options.columns[i].name_in_file() != column.name) continue;
      if (run.plan().settings.errors.continues || read.built.contains(read.fields[i].id))
        return column.kind != Kind::Any;
    }
    return false;
  };
  MemoryTable::Shape shape{.parts = table.shape().parts};
  ReadOptions as_stored{.format = table_format()};
  for (const StoredType& column : table.shape().stored) {
    if (!is_needed(column)) continue;
    shape.stored.push_back(column);
    as_stored.columns.push_back({.name = {column.name, {}}, .type = {column.kind, true}});
  }
  const ReadRequest request{.options = as_stored,
                            .built = std::vector<bool>(as_stored.columns.size(), true),
                            .batch_rows = run.batch_rows()};

  auto copy = std::make_shared<KeptTable>(std::move(shape), run.options().spill_dir, 0, true);
  for (std::size_t part = 0; part < table.shape().parts.size(); ++part) {
    const std::unique_ptr<FileReader> reader = table.open(part, request);
    while (const std::unique_ptr<FilePiece> piece = reader->next_piece()) {
      run.check_interrupted();
      piece->load([&](RowBlock& block) {
        copy->append(part, copy->store(read_all(block, as_stored, table.shape().parts[part].name)));
      });
    }
  }
  run.spill().count_written(copy->spilled_bytes());
  return copy;
}

}  // namespace headrace

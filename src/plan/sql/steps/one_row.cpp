// The table behind a SELECT without FROM.

#include "format/file_format.h"
#include "format/memory_table.h"
#include "format/typed/stored_block.h"
#include "plan/bind/binder.h"
#include "plan/sql/steps/step_builder.h"

namespace headrace::sql {
namespace {

class OneRowPiece final : public FilePiece, private StoredBlock {
 public:
  explicit OneRowPiece(const ReadRequest& request) : StoredBlock(request, 1, 0) {}
  void load(const std::function<void(RowBlock&)>& on_block) override { on_block(*this); }
  std::uint64_t bytes() const override { return 0; }

 private:
  Column as_stored(std::size_t /*column*/, RowFailures& /*failures*/) const override {
    return Column::nulls(Kind::Null, 1);
  }
};

class OneRowReader final : public FileReader {
 public:
  explicit OneRowReader(const ReadRequest& request)
      : piece_(std::make_unique<OneRowPiece>(request)) {}
  std::unique_ptr<FilePiece> next_piece() override { return std::move(piece_); }

 private:
  std::unique_ptr<FilePiece> piece_;
};

class OneRowTable final : public MemoryTable {
 public:
  OneRowTable()
      : MemoryTable({.parts = {{.name = "the query"}},
                     .settled = {{.name = {"$row"}, .type = {Kind::Null, true}}}}) {}
  std::optional<std::uint64_t> row_count() const override { return 1; }
  std::unique_ptr<FileReader> open(std::size_t /*part*/,
                                   const ReadRequest& request) const override {
    return std::make_unique<OneRowReader>(request);
  }
};

}  // namespace

Relation read_one_row(const PlanBuilder& builder) {
  const Binder::Constants none;
  Relation rows = bind_node(Binder(builder.plan(), builder.options(), none, builder.node_id()),
                            SourceSpec{.in_memory = true,
                                       .table = std::make_shared<OneRowTable>(),
                                       .read = {.format = table_format()}});
  rows.schema.fields = {};
  return rows;
}

}  // namespace headrace::sql

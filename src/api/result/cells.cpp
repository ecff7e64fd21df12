#include "api/result/cells.h"

#include "format/arrow/export.h"
#include "format/arrow/import.h"
#include "format/arrow/types.h"

namespace headrace::api {
namespace {

template <class Owner>
void release(ArrowArray* array) {
  delete static_cast<Owner*>(array->private_data);
  array->release = nullptr;
}

}  // namespace

Cells Cells::for_export(const Column& column) {
  const Kind kind = column.kind();
  if (kind == Kind::Decimal || kind == Kind::DateTime || is_boxed(kind)) return Cells(column);
  Cells cells;
  cells.array_ = std::make_shared<const Array>(export_column(arrow_c::scalar_type(kind), column));
  cells.kind_ = kind;
  return cells;
}

headrace::Value Cells::value(std::size_t row) const {
  if (!array_) return column_.value(row);
  RowFailures none;
  return arrow_c::import_column(arrow_c::scalar_type(kind_), **array_, row, 1, none).value(0);
}

Array Cells::array() const {
  using Owner = std::shared_ptr<const Array>;
  auto owner = std::make_unique<Owner>(array_);
  Array shared;
  *shared.get() = **array_;
  shared.get()->release = release<Owner>;
  shared.get()->private_data = owner.release();
  return shared;
}

Array export_column(const StoredType& type, const Column& column) {
  const StoredType table{.kind = Kind::Map, .format = "+s", .children = {type}};
  const Array whole = arrow_c::export_batch(table, {&column, 1}, column.size());
  Array child;
  *child.get() = std::exchange(*whole->children[0], {});
  return child;
}

Array struct_of(std::vector<Array> columns, std::size_t rows) {
  struct Owner {
    std::vector<Array> columns;
    std::vector<ArrowArray*> children;
    const void* validity = nullptr;
  };
  auto owner = std::make_unique<Owner>(std::move(columns));
  for (Array& column : owner->columns) owner->children.push_back(column.get());
  Array whole;
  *whole.get() = {.length = static_cast<std::int64_t>(rows),
                  .n_buffers = 1,
                  .n_children = std::ssize(owner->children),
                  .buffers = &owner->validity,
                  .children = owner->children.data(),
                  .release = release<Owner>};
  whole.get()->private_data = owner.release();
  return whole;
}

}  // namespace headrace::api

#include "plan/steps/sort.h"

#include "plan/bind/binder.h"
#include "plan/steps/compute.h"

namespace headrace {

Stream bind_node(const Binder& binder, const SortSpec& spec, Stream input) {
  std::vector<SortKey> keys = binder.sort_keys(input.schema, spec.by, "by", true);

  cxl::Statements drops;
  for (const SortField& sort_field : spec.by) {
    if (sort_field.nulls != SortField::Nulls::Drop) continue;
    const Field& field = binder.field(input.schema, sort_field.field, "by");
    drops.push_back(filter(cxl::apply(
        cxl::Op::NotEqual, {cxl::column(field), cxl::literal(Value())}, sort_field.field.span)));
  }

  input.step =
      binder.add(std::make_unique<Sort>(keys), {binder.compute(input.step, std::move(drops))});
  input.order = {.keys = std::move(keys)};
  input.source.reset();
  return input;
}

}  // namespace headrace

#include "plan/bind/nodes/sort.h"

#include "plan/rewrite/drop_sort.h"
#include "plan/steps/compute.h"
#include "plan/steps/sort.h"

namespace headrace {

void add_sort(const Binder& binder, std::span<const SortField> by, std::string_view key,
              const Schema& names, Stream& stream) {
  std::vector<SortKey> keys = binder.sort_keys(names, by, key, true);
  cxl::Statements drops;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (by[i].nulls != SortField::Nulls::Drop) continue;
    const cxl::ExprPtr value = cxl::column(binder.plan().columns[keys[i].column]);
    drops.push_back(
        filter(cxl::apply(cxl::Op::NotEqual, {value, cxl::literal({})}, by[i].field.span)));
  }
  stream.step = binder.compute(stream.step, std::move(drops));
  if (!is_already_sorted(binder, stream, keys)) {
    stream.step = binder.add(std::make_unique<Sort>(keys), {stream.step});
  }
  stream.order = {.keys = std::move(keys)};
  stream.source.reset();
}

Stream bind_node(const Binder& binder, const SortSpec& spec, Stream input) {
  add_sort(binder, spec.by, "by", input.schema, input);
  return input;
}

}  // namespace headrace

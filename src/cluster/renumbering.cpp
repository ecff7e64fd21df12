#include "cluster/renumbering.h"

namespace headrace::cluster {

Origin Renumbering::of(Origin provisional) const {
  const auto later = starts.lower_bound(provisional.packed());
  if (later == starts.begin()) return provisional;
  const auto start = std::prev(later);
  if (Origin::unpack(start->first).file != provisional.file) return provisional;
  return Origin::unpack(provisional.packed() - start->first + start->second);
}

void Renumbering::apply(Batch& batch, ColumnId origins) const {
  if (starts.empty()) return;
  const Column& provisional = batch[origins];
  Column exact = Column::allocate(Kind::Int, batch.size());
  for (Row row = 0; row < batch.size(); ++row) {
    exact.mutable_values<std::int64_t>()[row] =
        of(Origin::unpack(provisional.values<std::int64_t>()[row])).packed();
  }
  exact.add_nulls_of(provisional);
  batch.set(origins, std::move(exact));
}

}  // namespace headrace::cluster

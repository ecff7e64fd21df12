// Kernels that compute an array of scalars for each row.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "column/nested.h"
#include "cxl/functions/overload.h"

namespace headrace::cxl {

/// The elements of a batch's arrays. T is as a column holds them.
template <class T>
struct ListItems {
  void add(T value) { values.push_back(value); }
  void add_null(T filler) {
    nulls.push_back(static_cast<Row>(values.size()));
    values.push_back(filler);
  }

  std::vector<T> values;
  std::vector<Row> nulls;
};

/// `fill(row, items)` adds a row's elements, or fails the row. It is not called where an argument
/// is null. Text points into the receiver.
template <class T, class Fill>
Column lists_by_row(Type type, std::span<const Column> args, RowFailures& failures, Fill fill) {
  const auto items = std::make_shared<ListItems<T>>();
  std::vector<Row> sizes(args[0].size());
  std::vector<Row> null_rows;
  for (Row row = 0; row < sizes.size(); ++row) {
    if (std::ranges::any_of(args, [row](const Column& arg) { return arg.is_null(row); })) {
      null_rows.push_back(row);
      continue;
    }
    const std::size_t before = items->values.size();
    if (Checked<void> filled = fill(row, *items); !filled) {
      failures.add({.row = row,
                    .message = std::move(filled).error(),
                    .value = string_of(args[0].value(row))});
      null_rows.push_back(row);
      items->values.resize(before);
      while (!items->nulls.empty() && items->nulls.back() >= before) items->nulls.pop_back();
    }
    sizes[row] = static_cast<Row>(items->values.size() - before);
  }
  Column elements =
      Column::borrow(type.element().kind, items->values.data(), items->values.size(), items);
  if (std::is_same_v<T, Text>) elements.keep_alive(args[0]);
  for (const Row place : items->nulls) elements.mutable_null_mask()[place] = 1;
  Column lists = lists_of(type, elements, sizes);
  for (const Row row : null_rows) lists.mutable_null_mask()[row] = 1;
  return lists;
}

}  // namespace headrace::cxl

// What the functions on arrays share.
#pragma once

#include <ranges>
#include <vector>

#include "cxl/functions/overload.h"

namespace headrace::cxl {

inline constexpr std::string_view kArrayTopic = "Arrays";

/// For arrays with some of the receiver's elements.
Type part_of_receiver(const CallSite& call);

/// The elements of those that are arrays. Null adds nothing, and any other value adds itself.
Value::Array flattened(const Value::Array& items);

/// The elements of a batch's arrays in one column, whether those are nested or boxed.
class ArrayItems {
 public:
  ArrayItems(const Column& arrays, Type element);

  const Column& column() const { return items_; }
  /// The places in `column` of a row's elements. A null row has none.
  auto of(std::size_t row) const { return std::views::iota(starts_[row], starts_[row + 1]); }
  /// Sets `places` to those of a row's elements that are not null.
  void find_values(std::size_t row, std::vector<Row>& places) const;

 private:
  Column items_;
  std::vector<Row> starts_;
};

// Forms of functions that stand among those on strings.
Overload array_reverse(const CallSite& call);
Overload array_index_of(const CallSite& call);

}  // namespace headrace::cxl

#include "cxl/kernels/operators.h"

namespace headrace::cxl {
namespace {

/// Bool values from `value(row)`. It must capture by value, or the loop will not vectorise.
template <class Function>
void fill(std::uint8_t* out, std::size_t size, Function value) {
  for (std::size_t row = 0; row < size; ++row) out[row] = static_cast<std::uint8_t>(value(row));
}

template <class Function>
Column bools_from(std::size_t size, Function value) {
  Column result = Column::allocate(Kind::Bool, size);
  fill(mutable_bytes_of(result), size, value);
  return result;
}

/// Indexes by the mask rather than branch on it, as a condition is often unpredictable. A constant
/// is read with a stride of zero.
template <class T>
void pick(const std::uint8_t* mask, const T* chosen, bool chosen_varies, const T* other,
          bool other_varies, std::span<T> out) {
  const T* const sources[] = {other, chosen};
  const std::size_t strides[] = {other_varies, chosen_varies};
  for (std::size_t row = 0; row < out.size(); ++row) {
    out[row] = sources[mask[row]][row * strides[mask[row]]];
  }
}

}  // namespace

Column rows_where(const Column& condition, bool wanted) {
  const std::uint8_t* const values = bytes_of(condition);
  const std::uint8_t* const nulls = condition.null_mask();
  if (nulls == nullptr) return wanted ? condition : logical_not(condition);
  const std::uint8_t flip = wanted ? 0 : 1;
  return bools_from(condition.size(),
                    [=](std::size_t row) { return (values[row] ^ flip) & (nulls[row] ^ 1U); });
}

Column null_rows(const Column& column) {
  const std::uint8_t* const nulls = column.null_mask();
  if (nulls == nullptr) return bools_from(column.size(), [](std::size_t) { return 0; });
  return bools_from(column.size(), [=](std::size_t row) { return nulls[row]; });
}

Column logical_not(const Column& bools) {
  const std::uint8_t* const values = bytes_of(bools);
  Column result = bools_from(bools.size(), [=](std::size_t row) { return values[row] ^ 1U; });
  result.add_nulls_of(bools);
  return result;
}

Column connect(const Column& a, const Column& b, bool decisive) {
  const std::size_t size = a.size();
  if (a.null_mask() == nullptr && b.null_mask() == nullptr) {
    const std::uint8_t* const x = bytes_of(a);
    const std::uint8_t* const y = bytes_of(b);
    if (decisive) return bools_from(size, [=](std::size_t row) { return x[row] | y[row]; });
    return bools_from(size, [=](std::size_t row) { return x[row] & y[row]; });
  }
  const Column decided = connect(rows_where(a, decisive), rows_where(b, decisive), true);
  const std::uint8_t* const is_decided = bytes_of(decided);
  const std::uint8_t flip = decisive ? 0 : 1;
  Column result = bools_from(size, [=](std::size_t row) { return is_decided[row] ^ flip; });
  result.add_nulls_of(a);
  result.add_nulls_of(b);
  std::uint8_t* const nulls = result.mutable_null_mask();
  fill(nulls, size, [=](std::size_t row) { return nulls[row] & (is_decided[row] ^ 1U); });
  return result;
}

Column choose(const Column& mask, const Operand& chosen, const Operand& other) {
  const std::uint8_t* const is_chosen = bytes_of(mask);
  const std::size_t size = mask.size();
  Column result = Column::allocate(chosen.kind(), size);
  visit_kind(chosen.kind(), [&]<class T>(std::type_identity<T>) {
    pick(is_chosen, chosen.column.values<T>().data(), !chosen.is_constant,
         other.column.values<T>().data(), !other.is_constant, result.mutable_values<T>());
  });
  const auto add_nulls = [&](const std::uint8_t* from, std::uint8_t flip) {
    if (from == nullptr) return;
    std::uint8_t* const nulls = result.mutable_null_mask();
    fill(nulls, size,
         [=](std::size_t row) { return nulls[row] | (from[row] & (is_chosen[row] ^ flip)); });
  };
  add_nulls(chosen.null_mask(), 0);
  add_nulls(other.null_mask(), 1);
  if (result.kind() == Kind::String) {
    result.keep_alive(chosen.column);
    result.keep_alive(other.column);
  }
  return result;
}

}  // namespace headrace::cxl

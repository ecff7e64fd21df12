#include "cxl/kernels/comparison.h"

#include <cstring>
#include <functional>

#include "base/strings.h"
#include "column/print.h"
#include "cxl/kernels/conversion.h"

namespace headrace::cxl {
namespace {

template <class T, class Test>
void test_each(const Operand& a, const Operand& b, Column& result, Test test) {
  with_arrays<T>(a, b,
                 [out = mutable_bytes_of(result), size = result.size(), test](auto x, auto y) {
                   for (std::size_t row = 0; row < size; ++row) out[row] = test(x[row], y[row]);
                 });
}

std::uint64_t word_at(const char* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// Text is padded, so up to `kWords` words compare without a branch or a call.
template <std::size_t kWords>
void equal_to_short(std::span<const Text> texts, Text wanted, std::uint8_t* out) {
  std::uint64_t words[kWords] = {};
  std::uint64_t masks[kWords] = {};
  std::memcpy(words, wanted.data(), wanted.size());
  std::memset(masks, 0xFF, wanted.size());
  for (const Text text : texts) {
    std::uint64_t difference = text.size() ^ wanted.size();
    for (std::size_t i = 0; i < kWords; ++i) {
      difference |= (word_at(text.data() + (8 * i)) & masks[i]) ^ words[i];
    }
    *out++ = difference == 0;
  }
}

void equal_strings(const Operand& a, const Operand& b, Column& result) {
  if (a.is_constant) return equal_strings(b, a, result);
  if (b.is_constant) {
    const Text wanted = b.column.values<Text>().front();
    const std::span<const Text> texts = a.column.values<Text>();
    if (wanted.size() <= 8) return equal_to_short<1>(texts, wanted, mutable_bytes_of(result));
    if (wanted.size() <= 24) return equal_to_short<3>(texts, wanted, mutable_bytes_of(result));
  }
  test_each<Text>(a, b, result, std::equal_to{});
}

/// How two values of boxed columns compare. Nothing if their kinds have no common order.
std::optional<std::partial_ordering> order_of(const Value& a, const Value& b) {
  if (a.kind() != b.kind() || is_boxed(a.kind())) return std::nullopt;
  if (a.kind() == Kind::Float) return a.as<double>() <=> b.as<double>();
  return compare(a, b);
}

std::optional<std::partial_ordering> order_of(const Operand& a, const Operand& b, Row row) {
  if (a.boxed(row).kind() == b.boxed(row).kind()) return order_of(a.boxed(row), b.boxed(row));
  Value x = a.boxed(row);
  Value y = b.boxed(row);
  unify_values(x, a.is_constant, y, b.is_constant);
  return order_of(x, y);
}

bool holds(Op op, std::partial_ordering order) {
  switch (op) {
    case Op::Less: return std::is_lt(order);
    case Op::LessOrEqual: return std::is_lteq(order);
    case Op::Greater: return std::is_gt(order);
    case Op::GreaterOrEqual: return std::is_gteq(order);
    default: return std::is_eq(order);
  }
}

void test_boxed(Op op, const Operand& a, const Operand& b, Column& result, RowFailures& failures) {
  std::uint8_t* const out = mutable_bytes_of(result);
  for (Row row = 0; row < result.size(); ++row) {
    out[row] = 0;
    if (a.is_null(row) || b.is_null(row)) continue;
    if (const auto order = order_of(a, b, row)) {
      out[row] = holds(op, *order);
    } else if (op != Op::Equal) {
      failures.add({.row = row,
                    .message = formatted("cannot compare {} and {}", kind_name(a.boxed(row).kind()),
                                         kind_name(b.boxed(row).kind())),
                    .value = to_text((a.is_constant ? b : a).boxed(row))});
    }
  }
}

/// Any comparison but `!=`, without regard to nulls.
void test(Op op, const Operand& a, const Operand& b, Column& result, RowFailures& failures) {
  visit_kind(a.kind(), [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_same_v<T, Value>) {
      test_boxed(op, a, b, result, failures);
    } else if (op == Op::Equal) {
      if constexpr (std::is_same_v<T, Text>) {
        equal_strings(a, b, result);
      } else {
        test_each<T>(a, b, result, std::equal_to{});
      }
    } else {
      const bool mirrored = op == Op::Greater || op == Op::GreaterOrEqual;
      const Operand& smaller = mirrored ? b : a;
      const Operand& larger = mirrored ? a : b;
      if (op == Op::Less || op == Op::Greater) {
        test_each<T>(smaller, larger, result, std::less{});
      } else {
        test_each<T>(smaller, larger, result, std::less_equal{});
      }
    }
  });
}

/// Null equals null, and nothing else.
void settle_nulls(const std::uint8_t* a, const std::uint8_t* b, std::span<std::uint8_t> equal) {
  if (a == nullptr) std::swap(a, b);
  if (a == nullptr) return;
  if (b == nullptr) {
    for (std::size_t row = 0; row < equal.size(); ++row) equal[row] &= a[row] ^ 1U;
    return;
  }
  for (std::size_t row = 0; row < equal.size(); ++row) {
    equal[row] = (equal[row] & ((a[row] | b[row]) ^ 1U)) | (a[row] & b[row]);
  }
}

}  // namespace

Column comparison(Op op, const Operand& a, const Operand& b, RowFailures& failures) {
  if (op != Op::Equal && op != Op::NotEqual) {
    Column result = allocate_result(Kind::Bool, a, b);
    test(op, a, b, result, failures);
    return result;
  }
  Column result = Column::allocate(Kind::Bool, size_of(a, b));
  test(Op::Equal, a, b, result, failures);
  const std::span<std::uint8_t> out = result.mutable_values<std::uint8_t>();
  settle_nulls(a.null_mask(), b.null_mask(), out);
  if (op == Op::NotEqual) {
    for (std::uint8_t& equal : out) equal ^= 1U;
  }
  return result;
}

}  // namespace headrace::cxl

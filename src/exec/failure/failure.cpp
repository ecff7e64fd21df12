#include "exec/failure/failure.h"

#include <stdexcept>
#include <tuple>

#include "column/serialiser.h"
#include "plan/function_body.h"

namespace headrace {
namespace {

/// Takes a failure whole through the operators between a stage and its task.
struct FailureError : Error {
  explicit FailureError(const Failure& raised) : Error(*raised.diagnostic), failure(raised) {}
  Failure failure;
};

struct CauseText {
  std::string text;
  bool is_body_error = false;
};

std::optional<CauseText> text_of(const std::exception_ptr& exception) {
  if (!exception) return std::nullopt;
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& cause) {
    return CauseText{cause.what(), dynamic_cast<const BodyError*>(&cause) != nullptr};
  } catch (...) {
    return CauseText{};
  }
}

}  // namespace

void Failure::Cause::serialise(Serialiser& out) const { out.put(text_of(exception)); }

void Failure::Cause::deserialise(Deserialiser& in) {
  const auto sent = in.take<std::optional<CauseText>>();
  if (!sent) return;
  exception = sent->is_body_error ? std::make_exception_ptr(BodyError(sent->text))
                                  : std::make_exception_ptr(std::runtime_error(sent->text));
}

Failure Failure::current() {
  try {
    throw;
  } catch (const FailureError& error) {
    return error.failure;
  } catch (const Error& error) {
    const auto* const nested = dynamic_cast<const std::nested_exception*>(&error);
    return {error.unnumbered(), {nested != nullptr ? nested->nested_ptr() : nullptr}};
  } catch (...) {
    return {std::nullopt, {std::current_exception()}};
  }
}

void Failure::raise() const {
  if (!cause.exception) throw FailureError(*this);
  try {
    std::rethrow_exception(cause.exception);
  } catch (...) {
    if (!diagnostic) throw;
    std::throw_with_nested(FailureError(*this));
  }
}

bool Failure::precedes(const Failure& other, std::span<const SortKey> order) const {
  // A failure of no particular row counts as after all rows.
  if (!order.empty() && order_key.empty() != other.order_key.empty()) return !order_key.empty();
  if (!order.empty() && !order_key.empty()) {
    const std::weak_ordering by_key = compare_rows(order_key, 0, other.order_key, 0, order);
    if (std::is_neq(by_key)) return std::is_lt(by_key);
  }
  return std::tie(position, step) < std::tie(other.position, other.step);
}

}  // namespace headrace

#include "plan/steps/compute.h"

#include <algorithm>

namespace headrace {

using Action = cxl::Statement::Action;

bool Compute::can_fail() const {
  return std::ranges::any_of(statements, [](const auto& each) { return cxl::can_fail(each); });
}

cxl::Statement assignment(const Field& target, cxl::ExprPtr value) {
  return {.action = Action::Assign, .expr = std::move(value), .target = target.id};
}

cxl::Statement filter(cxl::ExprPtr condition) {
  return {.action = Action::Filter, .expr = std::move(condition)};
}

}  // namespace headrace

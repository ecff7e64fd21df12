#include "plan/steps/limit.h"

#include "plan/bind/binder.h"

namespace headrace {

Stream bind_node(const Binder& binder, const LimitSpec& spec, Stream input) {
  input.step = binder.add(std::make_unique<Limit>(spec.rows), {input.step});
  return input;
}

}  // namespace headrace

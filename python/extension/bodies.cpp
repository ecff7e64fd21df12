// The describing calls that take a Python function.
#include "api/bodies.h"

#include "conversions.h"
#include "python_body.h"

namespace headrace::python {
namespace {

using api::Frame;
using api::Place;

Frame call_body(const Frame& frame, nb::handle name, nb::object body, nb::handle settings,
                nb::handle keys) {
  const api::BodyCall call{text_from(name), make_python_body(std::move(body)),
                           settings_from(settings)};
  if (keys.is_none()) {
    return described([&](const Place& at) { return api::call_body(frame, call, at); });
  }
  std::vector<api::Term> terms;
  for (const nb::handle key : keys) terms.emplace_back(nb::cast<api::Expr>(key));
  return described(
      [&](const Place& at) { return api::call_body_on_groups(frame, terms, call, at); });
}

nb::dict function_steps(const Frame& frame) {
  const nb::dict steps;
  for (const auto& [name, rows] : api::function_steps(frame)) {
    steps[to_python(std::string_view(name))] = rows;
  }
  return steps;
}

}  // namespace

void bind_bodies(nb::module_& module) {
  api::set_body_finder(named_python_body);
  module.def("call_body", call_body, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("function_steps", function_steps);
}

}  // namespace headrace::python

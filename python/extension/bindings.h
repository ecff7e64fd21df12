// The parts of `headrace._engine`, each in a file of its own. `_engine.pyi` declares what they add.
// They keep to Python's stable ABI.
#pragma once

#include <nanobind/nanobind.h>

namespace headrace::python {

namespace nb = nanobind;

void bind_bodies(nb::module_& module);
void bind_tables(nb::module_& module);
void bind_cluster(nb::module_& module);
void bind_command_line(nb::module_& module);
void bind_demands(nb::module_& module);
void bind_frames(nb::module_& module);

}  // namespace headrace::python

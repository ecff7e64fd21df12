#include "bindings.h"

NB_MODULE(_engine, module) {
  using namespace headrace::python;
  module.attr("__version__") = HEADRACE_VERSION;
  bind_cluster(module);
  bind_command_line(module);
  bind_frames(module);
  bind_demands(module);
  bind_bodies(module);
  bind_tables(module);
}

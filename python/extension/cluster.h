// The engine's side of headrace/_cluster.
#pragma once

#include "bindings.h"
#include "cluster/client.h"

namespace headrace::python {

/// `cluster` is an address or a Dask client. This needs the GIL, but what it returns does not.
/// `owns_process` is for the command line, where no other code uses Dask.
OpenCluster dask_cluster(nb::object cluster, bool owns_process);

}  // namespace headrace::python

#pragma once

#include "cluster/client.h"

namespace headrace::api {

/// What `DemandOptions::cluster` points to.
class Cluster {
 public:
  OpenCluster open;
};

}  // namespace headrace::api

#pragma once

#include <string>
#include <vector>

#include "api/describe.h"
#include "headrace/pipeline.h"

namespace headrace::api {

/// The nodes of a YAML pipeline, as those of frames. Raises if it is not valid.
std::vector<NodePtr> load_nodes(const std::string& path, const LoadRequest& request,
                                const Place& at);

}  // namespace headrace::api

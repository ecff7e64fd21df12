#pragma once

#include <string>

namespace headrace {

/// The key table as a JSON Schema (draft 7) for a pipeline file. It admits every file that the
/// loader does, and leaves to the loader what depends on several keys.
std::string pipeline_json_schema();

}  // namespace headrace

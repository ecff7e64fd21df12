// Making the paths in a pipeline absolute, so that nodes from several folders can share one job.
#pragma once

#include <string>

#include "api/values.h"

namespace headrace::api {

/// Absolute, and ending in a slash.
std::string working_directory();

/// Each takes the folder at which its relative paths start. A `regex` stays as it is.
void make_node_absolute(Yaml& node, const std::string& base_dir);
void make_settings_absolute(Yaml& document, const std::string& base_dir);
void make_dead_letters_absolute(Yaml& error_handling, const std::string& base_dir);

}  // namespace headrace::api

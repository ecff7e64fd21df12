// The playground's data: the same sales in every order that its Source can declare.
#pragma once

#include <string>
#include <vector>

namespace headrace::explore {

struct SampleFile {
  std::string path;
  std::string text;
};

/// web/src/playground/yaml.ts names these files.
std::vector<SampleFile> sample_files();

}  // namespace headrace::explore

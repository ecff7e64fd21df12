// The files that are built into the program for the page: its one HTML file, which web/build.js
// makes with the script and the style inside, and the playground's data.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace headrace::explore {

/// Raises, saying how to add the page, if this build has none. `needed_by` starts that message.
void require_page(std::string_view needed_by);

/// The page, with the JSON that it starts from. That must hold no `<`.
std::string page_with(std::string_view json);

struct SampleFile {
  std::string path;
  std::string text;
};

/// The same sales in every order that the playground's Source can declare.
/// web/src/playground/yaml.ts names these files.
std::vector<SampleFile> sample_files();

}  // namespace headrace::explore

#include <algorithm>

#include "cxl/functions/topics.h"

namespace headrace::cxl {

std::span<const Function> all_functions() {
  static const std::vector<Function> functions = [] {
    std::vector<Function> all;
    for (const std::span<const Function> topic :
         {string_functions(), pattern_functions(), number_functions(), comparison_functions(),
          date_functions(), conversion_functions(), collection_functions(), path_functions(),
          inspection_functions()}) {
      all.insert(all.end(), topic.begin(), topic.end());
    }
    return all;
  }();
  return functions;
}

const Function* find_function(std::string_view name) {
  const std::span<const Function> functions = all_functions();
  const auto found = std::ranges::find(functions, name, &Function::name);
  return found == functions.end() ? nullptr : &*found;
}

}  // namespace headrace::cxl

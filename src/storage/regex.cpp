#include "storage/regex.h"

#include "storage/module.h"

namespace headrace {

std::unique_ptr<const Regex> compile_regex(std::string_view pattern) {
  static const void* const loaded = load_module({.name = "regex",
                                                 .entry_point = "headrace_regex_module",
                                                 .version = kRegexModuleVersion,
                                                 .needed_by = "Regular expressions",
                                                 .is_in_main_package = true});
  return static_cast<const RegexModuleTable*>(loaded)->compile(pattern);
}

}  // namespace headrace

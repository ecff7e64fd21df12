// Scripts with which shells complete the command line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace headrace::cli {

/// An option or an argument, as `--help` shows it.
struct WordOutline {
  std::vector<std::string> flags;  ///< None for an argument.
  /// What stands for its value, which says what to offer: `FILE` and `PIPELINE` are files, `DIR` is
  /// a folder, and `a|b` lists words. Empty if it needs none.
  std::string value;
  std::string help;
};

struct CommandOutline {
  std::string name;
  std::string help;
  std::vector<WordOutline> words;
};

inline constexpr const char* kShells = "bash|zsh|fish";

/// Raises if `shell` is not one of `kShells`. `program` holds the options that need no command.
std::string completion_script(std::string_view shell, const CommandOutline& program,
                              const std::vector<CommandOutline>& commands);

}  // namespace headrace::cli

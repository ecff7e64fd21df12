#include "cli/completions.h"

#include <algorithm>
#include <cstdint>

#include "base/diagnostic.h"

namespace headrace::cli {
namespace {

using Commands = std::vector<CommandOutline>;

enum class Offer : std::uint8_t { Nothing, Files, Pipelines, Folders, Words };

Offer offer_for(const WordOutline& word) {
  if (word.value.contains('|')) return Offer::Words;
  if (word.value == "PIPELINE") return Offer::Pipelines;
  if (word.value == "DIR") return Offer::Folders;
  return word.value == "FILE" || word.flags.empty() ? Offer::Files : Offer::Nothing;
}

std::string spaced_words(const WordOutline& word) {
  std::string words = word.value;
  std::ranges::replace(words, '|', ' ');
  return words;
}

std::string all_flags(const CommandOutline& command) {
  std::vector<std::string> flags;
  for (const WordOutline& word : command.words) flags.append_range(word.flags);
  return join(flags, " ");
}

// bash

constexpr std::string_view kBashStart = R"sh(_headrace_offer() {
  [[ $1 == -W ]] || compopt -o filenames 2>/dev/null
  local match
  while IFS= read -r match; do COMPREPLY+=("$match"); done < <(compgen "$@" -- "$word")
}

_headrace() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]}
  local command=${COMP_WORDS[1]}
  COMPREPLY=()
  # bash cuts `--flag=value` into three words.
  if [[ $word == = ]]; then word=; elif [[ $before == = ]]; then before=${COMP_WORDS[COMP_CWORD-2]}; fi
  ((COMP_CWORD == 1)) && command=
  case $command in
)sh";

std::string bash_offer(const WordOutline& word) {
  switch (offer_for(word)) {
    case Offer::Nothing: break;
    case Offer::Files: return "_headrace_offer -f";
    case Offer::Pipelines: return "_headrace_offer -o plusdirs -f -X '!*.y*ml'";
    case Offer::Folders: return "_headrace_offer -d";
    case Offer::Words: return formatted("_headrace_offer -W '{}'", spaced_words(word));
  }
  return ":";
}

std::string bash_case(const CommandOutline& command) {
  std::string script = formatted("    {})\n      case $before,$word in\n", command.name);
  std::string argument = ":";
  for (const WordOutline& word : command.words) {
    if (word.flags.empty()) {
      argument = bash_offer(word);
    } else if (!word.value.empty()) {
      script += formatted("        {},*) {} ;;\n", join(word.flags, ",*|"), bash_offer(word));
    }
  }
  return script +
         formatted("        *,-*) _headrace_offer -W '{}' ;;\n        *) {} ;;\n      esac ;;\n",
                   all_flags(command), argument);
}

std::string bash_script(const CommandOutline& program, const Commands& commands) {
  std::string script(kBashStart);
  std::string first_words;
  for (const CommandOutline& command : commands) {
    script += bash_case(command);
    first_words += command.name + ' ';
  }
  return script +
         formatted("    '') _headrace_offer -W '{}{}' ;;\n", first_words, all_flags(program)) +
         "  esac\n}\n\ncomplete -F _headrace headrace\n";
}

// zsh

std::string zsh_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + '\'';
}

std::string zsh_offer(const WordOutline& word) {
  const std::string start = formatted(":{}:", with_backslashes(word.value, ":"));
  switch (offer_for(word)) {
    case Offer::Nothing: break;
    case Offer::Files: return start + "_files";
    case Offer::Pipelines: return start + R"zsh(_files -g "*.(yaml|yml)")zsh";
    case Offer::Folders: return start + "_files -/";
    case Offer::Words: return formatted("{}({})", start, spaced_words(word));
  }
  return start + ' ';
}

/// The words for `_arguments`, each on a line of its own.
std::string zsh_specifications(const CommandOutline& command, std::string_view indent) {
  std::string lines;
  const auto add = [&](std::string_view text) {
    lines += formatted(" \\\n{}{}", indent, zsh_quoted(text));
  };
  for (const WordOutline& word : command.words) {
    if (word.flags.empty()) add(zsh_offer(word));
    const bool has_value = !word.value.empty();
    for (const std::string& flag : word.flags) {
      add(formatted("*{}{}[{}]{}", flag, has_value && flag.starts_with("--") ? "=" : "",
                    with_backslashes(word.help, "[]:\\"), has_value ? zsh_offer(word) : ""));
    }
  }
  return lines;
}

std::string zsh_script(const CommandOutline& program, const Commands& commands) {
  std::string listed;
  std::string cases;
  for (const CommandOutline& command : commands) {
    listed += formatted("    {}\n", zsh_quoted(command.name + ':' + command.help));
    cases +=
        formatted("    {}) _arguments{} ;;\n", command.name, zsh_specifications(command, "      "));
  }
  return formatted(R"(#compdef headrace

_headrace() {{
  local -a subcommands=(
{}  )
  if ((CURRENT == 2)); then
    _describe command subcommands || _arguments{}
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}

# The file may be loaded from $fpath, or sourced.
if [[ $funcstack[1] == _headrace ]]; then _headrace "$@"; else compdef _headrace headrace; fi
)",
                   listed, zsh_specifications(program, "      "), cases);
}

// fish

std::string fish_offer(const WordOutline& word) {
  switch (offer_for(word)) {
    case Offer::Nothing: break;
    case Offer::Files:
    case Offer::Pipelines: return " -F";
    case Offer::Folders: return " -f -a '(__fish_complete_directories)'";
    case Offer::Words: return formatted(" -f -a '{}'", spaced_words(word));
  }
  return " -f";
}

std::string fish_line(std::string_view condition, std::string_view what, std::string_view help) {
  return formatted("complete -c headrace -n '{}'{} -d '{}'\n", condition, what,
                   with_backslashes(help, "'\\"));
}

std::string fish_lines(std::string_view condition, const CommandOutline& command) {
  std::string lines;
  for (const WordOutline& word : command.words) {
    std::string what;
    for (const std::string& flag : word.flags) {
      what += flag.starts_with("--") ? " -l " + flag.substr(2) : " -s " + flag.substr(1);
    }
    if (!word.value.empty()) what += (word.flags.empty() ? "" : " -r") + fish_offer(word);
    lines += fish_line(condition, what, word.help);
  }
  return lines;
}

std::string fish_script(const CommandOutline& program, const Commands& commands) {
  constexpr std::string_view kNoCommandYet = "__fish_use_subcommand";
  std::string script = "complete -c headrace -f\n" + fish_lines(kNoCommandYet, program);
  for (const CommandOutline& command : commands) {
    script += fish_line(kNoCommandYet, " -a " + command.name, command.help);
    script += fish_lines("__fish_seen_subcommand_from " + command.name, command);
  }
  return script;
}

}  // namespace

std::string completion_script(std::string_view shell, const CommandOutline& program,
                              const Commands& commands) {
  if (shell == "bash") return bash_script(program, commands);
  if (shell == "zsh") return zsh_script(program, commands);
  if (shell == "fish") return fish_script(program, commands);
  Diagnostic::error("E450", shell.empty()
                                ? "`completions` needs the name of a shell"
                                : formatted("there are no completions for `{}`", printable(shell)))
      .help("use `bash`, `zsh` or `fish`")
      .raise();
}

}  // namespace headrace::cli

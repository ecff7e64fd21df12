// All that the commands print. Data goes to standard output, the rest to standard error.
// Any thread may call these.
#pragma once

#include <sys/types.h>

#include <string_view>

#include "base/diagnostic.h"
#include "cli/arguments.h"

namespace headrace::cli {

/// A reader that has gone away, as `head` does, is not an error.
void print_data(std::string_view text);

void print_line(std::string_view line);
void print_diagnostic(const Diagnostic& diagnostic);
/// Prints the `printable` line of a `trace` statement, unless its level is finer than `finest`.
void print_trace(std::string_view level, std::string_view line, LogLevel finest);

/// Whether standard error is a terminal that can redraw a line.
bool is_terminal();
/// Shows a line that the next one replaces. An empty one clears it.
void show_status(std::string_view line);

/// Starts a program on PATH, with none of the standard streams. Returns an error number, or 0.
int spawn_silent(std::vector<const char*> words, pid_t& child, short flags = 0);

}  // namespace headrace::cli

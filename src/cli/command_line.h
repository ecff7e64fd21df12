// The whole command line as one call, for the binary and for `python -m headrace`.
#pragma once

namespace headrace::cli {

struct PythonHooks;

/// Takes what `main` takes, and returns the exit code. It sets the process's signal handlers.
/// Without `python`, a job that needs Python replaces the process; see python.h.
int run_command_line(int count, const char* const* words, const PythonHooks* python = nullptr);

}  // namespace headrace::cli

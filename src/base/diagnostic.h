// What Headrace tells an author: what failed, where, the cause and the fix.
// Bad input raises an Error. A broken invariant fails a HEADRACE_CHECK.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/span.h"
#include "base/strings.h"

namespace headrace {

enum class ExitCode : std::uint8_t {
  Ok = 0,
  Invalid = 1,  ///< The pipeline, the command line, or a guard that the pipeline sets.
  DeadLetters = 2,
  Data = 3,  ///< A row or a total could not be computed.
  Io = 4,    ///< A file could not be read or written, or does not hold what was declared.
  Interrupted = 130,
};

struct Diagnostic {
  enum class Severity : std::uint8_t { Error, Warning };
  struct Note {
    std::string text;
    Span span;
  };

  Severity severity = Severity::Error;
  std::string code;  ///< Such as "E366". `plan/explain/codes.h` says what each means.
  std::string message;
  Span span;
  std::string label;
  std::vector<Note> notes;
  std::vector<std::string> helps;
  ExitCode exit_code = ExitCode::Invalid;
  /// The number of an input row. In the message or a note, `kRow` stands for it until the error is
  /// raised, so that a cluster can correct it.
  std::optional<std::uint64_t> row;
  static constexpr std::string_view kRow = "\x1f";

  static Diagnostic error(std::string_view code, std::string message);
  static Diagnostic warning(std::string_view code, std::string message);

  Diagnostic& at(Span place, std::string text = {});
  Diagnostic& note(std::string text, Span place = {});
  Diagnostic& help(std::string text);
  /// Adds "did you mean" if a candidate is close to `word`, and otherwise lists the candidates.
  Diagnostic& suggest(std::string_view word, std::span<const std::string> candidates);
  Diagnostic& exits(ExitCode status);
  Diagnostic& on_row(std::uint64_t number);
  [[noreturn]] void raise() const;

  /// The lines for a terminal, each ending in a line break.
  std::string render(bool colour = false) const;
};

class Error : public std::exception {
 public:
  explicit Error(Diagnostic diagnostic);
  const Diagnostic& diagnostic() const { return diagnostic_; }
  /// As it was given, with `Diagnostic::kRow` in the place of its row's number.
  const Diagnostic& unnumbered() const { return unnumbered_; }
  const char* what() const noexcept override { return diagnostic_.message.c_str(); }

 private:
  Diagnostic unnumbered_;
  Diagnostic diagnostic_;
};

/// For use in a `catch` block: the exception in flight, whatever its type.
Diagnostic current_diagnostic();

/// Ends a run that was told to stop.
[[noreturn]] void raise_interrupted();
/// Does that if `interrupted` is there and true.
void check_interrupted(const std::atomic<bool>* interrupted);

/// Raises "cannot `action` `path`", with the cause that `error_number` stands for.
[[noreturn]] void raise_io_error(std::string_view action, std::string_view path, int error_number);

[[noreturn]] void fail_check(const char* condition, const char* file, int line);

}  // namespace headrace

/// Asserts an invariant in every build. Keep it out of per-row loops.
#define HEADRACE_CHECK(condition) \
  ((condition) ? void() : ::headrace::fail_check(#condition, __FILE_NAME__, __LINE__))

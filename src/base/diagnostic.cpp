#include "base/diagnostic.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/secrets.h"
#include "base/utf8.h"

namespace headrace {
namespace {

std::size_t width_of(std::string_view text) {
  return text.size() - std::ranges::count_if(text, continues_character);
}

struct Painter {
  bool colour;

  std::string operator()(std::string_view style, std::string_view text) const {
    return colour ? formatted("\x1b[{}m{}\x1b[0m", style, text) : std::string(text);
  }
};

/// Names come from files too, so no text of a diagnostic is trusted.
std::string escaped(std::string_view text) { return printable(text, std::string::npos); }

std::string hidden(std::string text) {
  if (!find_secrets(text).empty()) text = without_secrets(text);
  return text;
}

/// A caller may have changed the text since the diagnostic was made.
std::string shown_safely(std::string_view text) { return escaped(without_secrets(text)); }

/// The line on which a span starts, and the bytes of that line which the span covers.
struct MarkedLine {
  std::string_view text;
  std::size_t start_in_file;
  std::size_t begin, end;
};

MarkedLine line_of(const Span& span) {
  const std::string_view text = span.source->text;
  const std::size_t begin = std::min(span.begin, text.size());
  const std::size_t line_start = text.substr(0, begin).rfind('\n') + 1;
  const std::size_t line_end = std::min(text.find_first_of("\r\n", begin), text.size());
  return {text.substr(line_start, line_end - line_start), line_start, begin - line_start,
          std::clamp(span.end, begin, line_end) - line_start};
}

/// A mark that touches a secret covers all of it, so that the secret is hidden in one piece.
void widen_over_secrets(MarkedLine& line) {
  for (const auto [begin, end] : find_secrets(line.text)) {
    if (line.begin > begin && line.begin < end) line.begin = begin;
    if (line.end > begin && line.end < end) line.end = end;
  }
}

/// A parser may have cut a password in two, as YAML does at a comma. The message then quotes a
/// piece that only its line shows to be secret.
void hide_quoted_piece(std::string& message, const Span& span) {
  if (!span) return;
  const MarkedLine line = line_of(span);
  const std::string piece = escaped(line.text.substr(line.begin, line.end - line.begin));
  const std::size_t at = message.find(formatted("`{}`", piece));
  if (at == std::string::npos) return;
  message.replace(at + 1, piece.size(),
                  escaped(part_without_secrets(line.text, line.begin, line.end)));
}

constexpr std::string_view kBold = "1";
constexpr std::string_view kRed = "1;31";
constexpr std::string_view kYellow = "1;33";
constexpr std::string_view kBlue = "1;34";

/// The place, its line, and a mark under the span.
std::string excerpt(const Span& place, std::string_view label, std::string_view style,
                    const Painter& paint) {
  constexpr std::size_t kContext = 100;
  const Span span = place.in_file();
  const std::string_view text = span.source->text;
  MarkedLine found = line_of(span);
  const auto line =
      span.source->first_line + std::count(text.begin(), text.begin() + found.start_in_file, '\n');
  const std::size_t column = width_of(found.text.substr(0, found.begin)) + 1;
  widen_over_secrets(found);

  const std::string start = part_without_secrets(found.text, 0, found.begin);
  std::string_view before = start;
  const bool cut = before.size() > kContext;
  if (cut) before.remove_prefix(before.size() - kContext);
  while (cut && !before.empty() && continues_character(before[0])) before.remove_prefix(1);
  const std::string left = (cut ? "…" : "") + escaped(before);
  const std::string marked =
      printable(part_without_secrets(found.text, found.begin, found.end), kContext);
  const std::string right =
      printable(part_without_secrets(found.text, found.end, found.text.size()), kContext);

  const std::string number = std::to_string(line);
  const std::string margin(number.size(), ' ');
  std::string mark(std::max<std::size_t>(1, width_of(marked)), '^');
  if (!label.empty()) mark += formatted(" {}", shown_safely(label));
  return formatted("{}{} {}:{}:{}\n", margin, paint(kBlue, "-->"), shown_safely(span.source->name),
                   line, column) +
         formatted("{} {}{}{}\n", paint(kBlue, number + " |"), left, marked, right) +
         formatted("{} {}{}\n", paint(kBlue, margin + " |"), std::string(width_of(left), ' '),
                   paint(style, mark));
}

/// Whether the same call may well succeed later, with nothing changed in the job.
bool is_transient(int error_number) {
  constexpr std::array kTransient{EIO,    ENOSPC,    EDQUOT, ESTALE,    EMFILE,       ENFILE,
                                  ENOMEM, ETIMEDOUT, EAGAIN, EBUSY,     ECONNRESET,   ENOTCONN,
                                  ENOLCK, ENETDOWN,  EINTR,  EHOSTDOWN, EHOSTUNREACH, ENETUNREACH};
  return std::ranges::contains(kTransient, error_number);
}

}  // namespace

Diagnostic Diagnostic::error(std::string_view code, std::string message) {
  return {.code = std::string(code), .message = hidden(std::move(message))};
}

Diagnostic Diagnostic::warning(std::string_view code, std::string message) {
  return {.severity = Severity::Warning,
          .code = std::string(code),
          .message = hidden(std::move(message))};
}

Diagnostic& Diagnostic::at(Span place, std::string text) {
  span = std::move(place);
  label = hidden(std::move(text));
  hide_quoted_piece(message, span);
  return *this;
}

Diagnostic& Diagnostic::note(std::string text, Span place) {
  notes.push_back({hidden(std::move(text)), std::move(place)});
  return *this;
}

Diagnostic& Diagnostic::help(std::string text) {
  helps.push_back(hidden(std::move(text)));
  return *this;
}

Diagnostic& Diagnostic::suggest(std::string_view word, std::span<const std::string> candidates) {
  constexpr std::size_t kMaxListed = 24;
  if (const auto meant = closest(word, candidates)) {
    return help(formatted("did you mean `{}`?", printable(*meant)));
  }
  if (candidates.empty()) return *this;
  const std::size_t listed = std::min(candidates.size(), kMaxListed);
  return help(formatted("expected one of: {}{}", printable(join(candidates.first(listed)), 1000),
                        listed < candidates.size() ? ", …" : ""));
}

Diagnostic& Diagnostic::exits(ExitCode status) {
  exit_code = status;
  return *this;
}

Diagnostic& Diagnostic::on_row(std::uint64_t number) {
  row = number;
  return *this;
}

void Diagnostic::raise() const { throw Error(*this); }

std::string Diagnostic::render(bool colour) const {
  const Painter paint{colour};
  const bool is_error = severity == Severity::Error;
  const std::string_view style = is_error ? kRed : kYellow;
  const std::string heading = formatted("{}[{}]", is_error ? "error" : "warning", code);

  std::string text =
      formatted("{}: {}\n", paint(style, heading), paint(kBold, shown_safely(message)));
  if (span) text += excerpt(span, label, style, paint);
  for (const Note& each : notes) {
    text += formatted("  {} {}\n", paint(kBold, "note:"), shown_safely(each.text));
    if (each.span) text += excerpt(each.span, {}, kBlue, paint);
  }
  for (const std::string& each : helps)
    text += formatted("  {} {}\n", paint(kBold, "help:"), shown_safely(each));
  return text;
}

Error::Error(Diagnostic diagnostic) : unnumbered_(std::move(diagnostic)) {
  unnumbered_.message = without_secrets(unnumbered_.message);
  diagnostic_ = unnumbered_;
  if (!diagnostic_.row) return;
  const auto fill_in = [&](std::string& text) {
    if (const std::size_t at = text.find(Diagnostic::kRow); at != std::string::npos)
      text.replace(at, Diagnostic::kRow.size(), std::to_string(*diagnostic_.row));
  };
  fill_in(diagnostic_.message);
  for (Diagnostic::Note& note : diagnostic_.notes) fill_in(note.text);
}

Diagnostic current_diagnostic() {
  try {
    throw;
  } catch (const Error& error) {
    return error.diagnostic();
  } catch (const std::bad_alloc&) {
    return Diagnostic::error("E412", "the system has no more memory to give")
        .help("lower `--memory-limit` or `--threads`, so that the run spills to disk sooner");
  } catch (const std::exception& other) {
    return Diagnostic::error("E499", formatted("this could not finish: {}", other.what()));
  } catch (...) {
    return Diagnostic::error("E499", "this could not finish, for an unknown reason");
  }
}

void raise_interrupted() {
  Diagnostic::error("E410", "interrupted; no output was changed")
      .exits(ExitCode::Interrupted)
      .raise();
}

void check_interrupted(const std::atomic<bool>* interrupted) {
  if (interrupted != nullptr && *interrupted) raise_interrupted();
}

void raise_io_error(std::string_view action, std::string_view path, int error_number) {
  Diagnostic::error(is_transient(error_number) ? "E402" : "E401",
                    formatted("cannot {} {}: {}", action, printable(path, 1000),
                              std::generic_category().message(error_number)))
      .exits(ExitCode::Io)
      .raise();
}

void fail_check(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "internal error: %s:%d: expected %s\nThis is a bug in Headrace.\n", file,
               line, condition);
  std::abort();
}

}  // namespace headrace

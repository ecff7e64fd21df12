#pragma once

#include <cstdint>
#include <exception>
#include <expected>
#include <source_location>
#include <string>
#include <utility>

namespace headrace::api {

/// Where a program described a step. Calls take it as a last argument that fills itself in.
struct Place {
  Place() = default;
  Place(std::string file_name, unsigned line_number)
      : file(std::move(file_name)), line(line_number) {}
  // NOLINTNEXTLINE(google-explicit-constructor): it is a default argument.
  Place(const std::source_location& at) : file(at.file_name()), line(at.line()) {}

  std::string file;
  unsigned line = 0;
};

/// What failed, or what a warning is about.
struct Error {
  enum class Kind : std::uint8_t {
    Plan,    ///< The description is wrong: a name, a type or a setting.
    Data,    ///< A row, a total or a declared order is.
    File,    ///< A file could not be found, read or written.
    Memory,  ///< The memory limit is too small.
    Body,    ///< A function body failed. `cause` is what it threw.
    Interrupted,
    Warning,
  };

  Kind kind = Kind::Plan;
  std::string code;     ///< As `headrace explain --code` takes it.
  std::string message;  ///< One line.
  std::string step;     ///< Empty if no single step is at fault.
  Place place;          ///< Where that step was described.
  std::string text;     ///< All of the above, with notes and advice, for a person to read.
  std::exception_ptr cause;
};

template <class T>
using Result = std::expected<T, Error>;

}  // namespace headrace::api

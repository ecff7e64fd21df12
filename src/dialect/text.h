// The text of a pipeline file, before it is parsed.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/span.h"
#include "dialect/yaml.h"

namespace headrace::dialect {

inline constexpr std::size_t kMaxFileBytes = std::size_t{16} << 20;

/// The file as UTF-8 with LF line ends and no byte order mark, and with `${NAME}` and
/// `${NAME:-default}` replaced from the environment. Diagnostics show it as it was written.
Span read_text(const std::string& path);

/// The two halves of `read_text`.
std::string read_bytes(const std::string& path);
Span text_of(const std::string& path, std::string bytes);
/// The same, but variables stay as they are written.
Span plain_text_of(const std::string& path, std::string bytes);

/// The text that the YAML parser gets. It has a marker in place of each variable's value, which
/// must never be read as YAML, and of each escape that the parser would get wrong.
class MaskedText {
 public:
  /// `file` is all of a text from `read_text`.
  explicit MaskedText(Span file);

  std::string_view text() const { return text_; }
  /// The place in the file of bytes `from` to `to` of this text.
  Span place(std::size_t from, std::size_t to) const;
  /// A parsed scalar with what its markers stand for.
  std::string unmasked(std::string_view scalar, bool is_double_quoted,
                       std::vector<FilledPart>* filled = nullptr) const;
  /// The default that a parsed scalar stands for, if it is one whole `${NAME:-default}` that took
  /// it.
  std::optional<std::string_view> whole_default(std::string_view scalar) const;

 private:
  struct Hole {
    std::size_t begin, end;
    std::size_t file_begin, file_end;
    /// What it stands for between double quotes, if that is not the file's text.
    std::optional<std::string> unescaped;
    bool is_default = false;
    bool is_from_environment = false;
  };

  void copy_up_to(std::size_t end);
  void mask(std::size_t end, std::optional<std::string> unescaped);
  std::size_t file_offset(std::size_t offset, bool is_end) const;

  Span file_;
  std::string text_;
  std::size_t copied_ = 0;
  std::vector<Hole> holes_;
};

/// The text of one scalar in quotes. Nothing if it has an invalid escape.
std::optional<std::string> unquoted_scalar(std::string written);

}  // namespace headrace::dialect

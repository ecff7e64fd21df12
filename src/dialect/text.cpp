#include "dialect/text.h"

#include <simdutf.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <optional>
#include <utility>

#include "base/diagnostic.h"
#include "format/encoding.h"
#include "storage/file_system.h"

namespace headrace::dialect {
namespace {

std::string with_line_feeds(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i).starts_with("\r\n")) continue;
    result += text[i] == '\r' ? '\n' : text[i];
  }
  return result;
}

void check_is_text(const Span& file) {
  const std::string_view text = file.text();
  const std::size_t valid = simdutf::validate_utf8_with_errors(text.data(), text.size()).count;
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; };
  const auto control = std::ranges::find_if(text, is_control) - text.begin();
  const std::size_t fault = std::min(valid, static_cast<std::size_t>(control));
  if (fault == text.size()) return;
  Diagnostic::error("E440", formatted("`{}` is not UTF-8 text", printable(file.source->name)))
      .at(file.part(fault, fault + 1))
      .help("save the file as UTF-8")
      .raise();
}

struct Reference {
  std::string name;
  std::optional<std::string_view> fallback;
  std::size_t size = 0;
};

/// Reads the `${NAME}` or `${NAME:-default}` that `text` starts with.
std::optional<Reference> parse_reference(std::string_view text) {
  std::size_t end = 2;
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  while (end < text.size() && in_name(text[end])) ++end;
  if (end == 2 || std::isdigit(static_cast<unsigned char>(text[2])) != 0) return {};

  const std::string name(text.substr(2, end - 2));
  if (text.substr(end).starts_with('}')) return Reference{name, {}, end + 1};
  if (!text.substr(end).starts_with(":-")) return {};
  const std::size_t close = text.find_first_of("}\n", end);
  if (close == std::string_view::npos || text[close] != '}') return {};
  return Reference{name, text.substr(end + 2, close - end - 2), close + 1};
}

bool on_comment_line(std::string_view text, std::size_t offset) {
  const std::size_t line = text.rfind('\n', offset) + 1;
  return text[text.find_first_not_of(" \t", line)] == '#';
}

/// Nothing, for an unset variable that is only mentioned in a comment.
std::optional<std::string_view> value_of(const Reference& reference, const Span& place) {
  try {
    check_access(Access::Variable, reference.name, place);
  } catch (const Error&) {
    if (on_comment_line(place.source->text, place.begin)) return {};
    throw;
  }
  const char* value = std::getenv(reference.name.c_str());
  if (reference.fallback && (value == nullptr || *value == '\0')) return reference.fallback;
  if (value != nullptr) return value;
  if (on_comment_line(place.source->text, place.begin)) return {};
  Diagnostic::error("E447", formatted("the environment variable `{}` is not set", reference.name))
      .at(place)
      .help(formatted("set it, or give a default: `${{{}:-value}}`", reference.name))
      .help("for the text `${` itself, write `$${`")
      .raise();
}

Span substitute_variables(const Span& file) {
  const std::string_view written = file.text();
  SourceText result{.name = file.source->name, .written_at = file};
  std::size_t copied = 0;
  const auto replace = [&](std::size_t from, std::size_t to, std::string_view value) {
    result.text += written.substr(copied, from - copied);
    const std::size_t begin = result.text.size();
    result.text += value;
    result.substitutions.push_back({begin, result.text.size(), from, to});
    copied = to;
    if (result.text.size() <= kMaxFileBytes) return;
    Diagnostic::error("E446", formatted("variables make the file larger than the limit of {}",
                                        byte_size(kMaxFileBytes)))
        .at(file.part(from, to))
        .raise();
  };

  for (std::size_t at = written.find("${"); at != std::string_view::npos;
       at = written.find("${", std::max(at + 2, copied))) {
    if (at > copied && written[at - 1] == '$') {
      replace(at - 1, at + 2, "${");
    } else if (const auto reference = parse_reference(written.substr(at))) {
      const std::size_t end = at + reference->size;
      if (const auto value = value_of(*reference, file.part(at, end))) replace(at, end, *value);
    }
  }
  if (result.substitutions.empty()) return file;
  result.text += written.substr(copied);
  const std::size_t size = result.text.size();
  return {std::make_shared<const SourceText>(std::move(result)), 0, size};
}

}  // namespace

Span read_text(const std::string& path) { return text_of(path, read_bytes(path)); }

std::string read_bytes(const std::string& path) {
  refuse_url(path);
  std::string bytes = read_file(path, kMaxFileBytes + 1, Access::Definition);
  if (bytes.size() > kMaxFileBytes) {
    Diagnostic::error("E446", formatted("`{}` is larger than {}, the limit for a pipeline file",
                                        printable(path), byte_size(kMaxFileBytes)))
        .help("name the pipeline's YAML file here, and the data in a Source's `path`")
        .raise();
  }
  return bytes;
}

Span text_of(const std::string& path, std::string bytes) {
  bytes = decoded_text(bytes, "utf-8", path);
  const Span file = Span::of_file(path, with_line_feeds(bytes));
  check_is_text(file);
  return substitute_variables(file);
}

}  // namespace headrace::dialect

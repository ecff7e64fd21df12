#include "format/xlsx/strings.h"

#include <simdutf.h>

#include <charconv>
#include <optional>
#include <string>

#include "base/strings.h"
#include "format/xml/markup.h"

namespace headrace::xlsx {
namespace {

constexpr std::size_t kEscapeSize = std::string_view("_x0000_").size();

std::optional<char16_t> escape_at_front(std::string_view text) {
  if (text.size() < kEscapeSize || !text.starts_with("_x") || text[kEscapeSize - 1] != '_')
    return std::nullopt;
  std::uint16_t unit = 0;
  const char* const end = text.data() + kEscapeSize - 1;
  return std::from_chars(text.data() + 2, end, unit, 16).ptr == end ? std::optional<char16_t>(unit)
                                                                    : std::nullopt;
}

}  // namespace

std::size_t utf16_units(std::string_view text) {
  return simdutf::utf16_length_from_utf8(text.data(), text.size());
}

void unescape_from(std::size_t start, ByteWriter& out) {
  if (!out.view().substr(start).contains("_x")) return;
  const std::string written(out.view().substr(start));
  out.truncate(start);
  for (std::string_view rest = written; !rest.empty();) {
    // A character may take two escapes. Half of one stays as it is written.
    const char16_t first = escape_at_front(rest).value_or(0xDC00);
    const std::size_t count = (first & 0xFC00) == 0xD800 && rest.size() > kEscapeSize ? 2 : 1;
    const char16_t units[] = {
        first, count == 2 ? escape_at_front(rest.substr(kEscapeSize)).value_or(0) : u'\0'};
    char* const place = out.reserve(kEscapeSize);
    const std::size_t size =
        rest.front() == '_' ? simdutf::convert_utf16_to_utf8(units, count, place) : 0;
    if (size == 0) *place = rest.front();
    out.commit(place + std::max<std::size_t>(size, 1));
    rest.remove_prefix(size == 0 ? 1 : count * kEscapeSize);
  }
}

void append_text(std::string_view text, ByteWriter& out) {
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    const std::size_t size = escape_at_front(rest) ? 1 : xml::forbidden_size(rest);
    if (size == 0) {
      ++at;
      continue;
    }
    xml::append_escaped(text.substr(0, at), /*is_attribute=*/false, out);
    char16_t unit = 0;
    std::ignore = simdutf::convert_valid_utf8_to_utf16(rest.data(), size, &unit);
    out.append(formatted("_x{:04X}_", static_cast<unsigned>(unit)));
    text = rest.substr(size);
    at = 0;
  }
  xml::append_escaped(text, /*is_attribute=*/false, out);
}

}  // namespace headrace::xlsx

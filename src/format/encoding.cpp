#include "format/encoding.h"

#include <simdutf.h>

#include "base/strings.h"

namespace headrace {

bool is_utf8(std::string_view bytes) { return simdutf::validate_utf8(bytes.data(), bytes.size()); }

std::string with_bad_bytes_escaped(std::string_view bytes) {
  std::string text;
  while (true) {
    const simdutf::result valid = simdutf::validate_utf8_with_errors(bytes.data(), bytes.size());
    text += bytes.substr(0, valid.count);
    if (valid.error == simdutf::SUCCESS) return text;
    text += formatted("\\x{:02x}", static_cast<unsigned char>(bytes[valid.count]));
    bytes.remove_prefix(valid.count + 1);
  }
}

std::string latin1_to_utf8(std::string_view bytes) {
  std::string text(2 * bytes.size(), '\0');
  text.resize(simdutf::convert_latin1_to_utf8(bytes.data(), bytes.size(), text.data()));
  return text;
}

Chunk latin1_to_utf8(Chunk chunk) {
  const std::string_view bytes = chunk.text();
  const std::size_t size = simdutf::utf8_length_from_latin1(bytes.data(), bytes.size());
  if (size == bytes.size()) return chunk;
  Chunk converted(chunk.begin, size);
  char* const text = converted.buffer.data() + converted.begin;
  converted.end =
      converted.begin + simdutf::convert_latin1_to_utf8(bytes.data(), bytes.size(), text);
  return converted;
}

}  // namespace headrace

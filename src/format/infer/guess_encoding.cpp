#include "format/infer/guess_encoding.h"

#include <simdutf.h>
#include <uchardet/uchardet.h>

#include <algorithm>
#include <memory>

#include "base/strings.h"
#include "format/encoding.h"

namespace headrace::infer {
namespace {

constexpr std::size_t kWindow = std::size_t{1} << 20;

/// Up to a window of text, from the start of the first line beyond ASCII. Empty if there is none.
std::string_view first_beyond_ascii(ByteSource& bytes, std::uint64_t most_bytes) {
  for (std::uint64_t read = 0; read < most_bytes; read += kWindow) {
    const std::string_view text = bytes.peek(kWindow);
    if (text.empty()) break;
    const std::size_t ascii = simdutf::validate_ascii_with_errors(text.data(), text.size()).count;
    if (ascii == text.size()) {
      bytes.skip(ascii);
      continue;
    }
    bytes.skip(text.find_last_of("\r\n", ascii) + 1);
    return bytes.peek(kWindow);
  }
  return {};
}

std::string ask_uchardet(std::string_view text) {
  const std::unique_ptr<uchardet, decltype(&uchardet_delete)> detector(uchardet_new(),
                                                                       uchardet_delete);
  if (uchardet_handle_data(detector.get(), text.data(), text.size()) != 0) return {};
  uchardet_data_end(detector.get());
  return uchardet_get_charset(detector.get());
}

}  // namespace

EncodingGuess guess_encoding(const InputFile& file, std::uint64_t most_bytes) {
  const std::unique_ptr<ByteSource> bytes = open_bytes(file);
  if (!marked_encoding(bytes->peek(kFirstLook)).empty()) return {};
  const std::string_view text = first_beyond_ascii(*bytes, most_bytes);
  std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  if (line.size() == kWindow) {
    line = line.substr(0, simdutf::trim_partial_utf8(line.data(), line.size()));
  }
  if (is_utf8(line)) return {};
  const std::string name = ask_uchardet(text);
  if (!is_known_encoding(name) || name == "UTF-8" || name == "ASCII") return {};
  return {name, printable(decoded_text(line, name, file.name))};
}

}  // namespace headrace::infer

// Between strings and their bytes. `to_binary` and `to_string` go by hex instead.

#include <simdutf.h>
#include <utf8proc.h>

#include "cxl/functions/overload.h"

namespace headrace::cxl {
namespace {

Binary encode_utf8(Text text) { return {text}; }

std::optional<Text> try_decode_utf8(Binary bytes) {
  for (Text rest = bytes.held; !rest.empty();) {
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t size = utf8proc_iterate(
        reinterpret_cast<const utf8proc_uint8_t*>(rest.data()), std::ssize(rest), &code);
    if (size <= 0) return std::nullopt;
    rest.remove_prefix(size);
  }
  return bytes.held;
}

Checked<Text> decode_utf8(Binary bytes) {
  if (try_decode_utf8(bytes)) return bytes.held;
  return failure("the binary is not UTF-8; `.try_decode()` gives null, and `.to_string()` hex");
}

Text text_to_base64(TextArena& arena, Text text) {
  char* const begin = arena.allocate(simdutf::base64_length_from_binary(text.size()));
  return {begin, simdutf::binary_to_base64(text.data(), text.size(), begin)};
}

Text binary_to_base64(TextArena& arena, Binary bytes) { return text_to_base64(arena, bytes.held); }

std::optional<Binary> try_from_base64(TextArena& arena, Text text) {
  char* const begin =
      arena.allocate(simdutf::maximal_binary_length_from_base64(text.data(), text.size()));
  const simdutf::result decoded =
      simdutf::base64_to_binary(text.data(), text.size(), begin, simdutf::base64_default,
                                simdutf::last_chunk_handling_options::strict);
  if (decoded.error != simdutf::SUCCESS) return std::nullopt;
  return Binary{{begin, decoded.count}};
}

Checked<Binary> from_base64(TextArena& arena, Text text) {
  if (const std::optional<Binary> bytes = try_from_base64(arena, text)) return *bytes;
  return failure("the text is not Base64 with its padding; `.try_from_base64()` gives null");
}

constexpr std::string_view kBinaryTopic = "Binaries";

constexpr auto kBinaryFunctions = std::to_array<Function>({
    {"encode", kBinaryTopic, "string.encode() -> binary", "Its bytes in UTF-8.", R"("né".encode())",
     R"("6ec3a9")", forms<encode_utf8>},
    {"decode", kBinaryTopic, "binary.decode() -> string",
     "The text whose UTF-8 it is. Other bytes fail the row.", R"("6ec3a9".to_binary().decode())",
     R"("né")", forms<decode_utf8>},
    {"try_decode", kBinaryTopic, "binary.try_decode() -> string",
     "The same, but null where that would fail the row.", R"("ff".to_binary().try_decode())",
     "null", forms<try_decode_utf8>},
    {"to_base64", kBinaryTopic, "(string or binary).to_base64() -> string",
     "Its bytes in Base64, with padding.", R"("tea!".to_base64())", R"("dGVhIQ==")",
     forms<text_to_base64, binary_to_base64>},
    {"from_base64", kBinaryTopic, "string.from_base64() -> binary",
     "The bytes whose Base64 it is, white space aside. Other text fails the row.",
     R"("dGVhIQ==".from_base64().decode())", R"("tea!")", forms<from_base64>},
    {"try_from_base64", kBinaryTopic, "string.try_from_base64() -> binary",
     "The same, but null where that would fail the row.", R"("tea!".try_from_base64())", "null",
     forms<try_from_base64>},
});

}  // namespace

std::span<const Function> binary_functions() { return kBinaryFunctions; }

}  // namespace headrace::cxl

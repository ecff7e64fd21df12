// The functions of simdutf that the engine calls, for a build without its library. Each calls the
// scalar code in simdutf's own headers.
#include <simdutf.h>

#include <algorithm>

namespace simdutf {

bool validate_ascii(const char* buf, size_t len) noexcept {
  return validate_ascii_with_errors(buf, len).error == SUCCESS;
}

result validate_ascii_with_errors(const char* buf, size_t len) noexcept {
  return scalar::ascii::validate_with_errors(reinterpret_cast<const uint8_t*>(buf), len);
}

bool validate_utf8(const char* buf, size_t len) noexcept {
  return validate_utf8_with_errors(buf, len).error == SUCCESS;
}

result validate_utf8_with_errors(const char* buf, size_t len) noexcept {
  return scalar::utf8::validate_with_errors(reinterpret_cast<const uint8_t*>(buf), len);
}

size_t count_utf8(const char* input, size_t length) noexcept {
  return scalar::utf8::count_code_points(input, length);
}

size_t trim_partial_utf8(const char* input, size_t length) {
  return scalar::utf8::trim_partial_utf8(input, length);
}

size_t utf8_length_from_latin1(const char* input, size_t length) noexcept {
  return scalar::latin1_to_utf8::utf8_length_from_latin1(input, length);
}

size_t utf16_length_from_utf8(const char* input, size_t length) noexcept {
  return scalar::utf8::utf16_length_from_utf8(input, length);
}

size_t convert_latin1_to_utf8(const char* input, size_t length, char* utf8_output) noexcept {
  return scalar::latin1_to_utf8::convert(input, length, utf8_output);
}

size_t convert_utf16_to_utf8(const char16_t* input, size_t length, char* utf8_buffer) noexcept {
  return scalar::utf16_to_utf8::convert<endianness::NATIVE>(input, length, utf8_buffer);
}

size_t convert_valid_utf16_to_utf8(const char16_t* input, size_t length,
                                   char* utf8_buffer) noexcept {
  return scalar::utf16_to_utf8::convert_valid<endianness::NATIVE>(input, length, utf8_buffer);
}

size_t convert_valid_utf8_to_utf16(const char* input, size_t length,
                                   char16_t* utf16_buffer) noexcept {
  return scalar::utf8_to_utf16::convert_valid<endianness::NATIVE>(input, length, utf16_buffer);
}

size_t binary_to_base64(const char* input, size_t length, char* output,
                        base64_options options) noexcept {
  return scalar::base64::tail_encode_base64(output, input, length, options);
}

size_t maximal_binary_length_from_base64(const char* input, size_t length) noexcept {
  return scalar::base64::maximal_binary_length_from_base64(input, length);
}

result base64_to_binary(const char* input, size_t length, char* output, base64_options options,
                        last_chunk_handling_options last_chunk_options) noexcept {
  return scalar::base64::base64_to_binary_details_impl(input, length, output, options,
                                                       last_chunk_options);
}

const char* detail::find(const char* start, const char* end, char character) noexcept {
  return std::find(start, end, character);
}

}  // namespace simdutf

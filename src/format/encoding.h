// Columns hold UTF-8, whatever the file held.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "format/byte_source.h"

namespace headrace {

inline constexpr std::string_view kEncodingHelp =
    "set the file's `encoding` in the Source's `options`, such as `encoding: windows-1252`; "
    "`headrace init` suggests one";

bool is_utf8(std::string_view bytes);
bool is_ascii(std::string_view bytes);
/// Of UTF-8 that may end within one.
std::string_view without_partial_character(std::string_view text);

/// Spells each byte that is not part of a UTF-8 character as `\xNN`.
std::string with_bad_bytes_escaped(std::string_view bytes);

/// Whether iconv knows the name, and it means the same on every machine.
bool is_known_encoding(const std::string& name);

/// The name under which iconv knows a known encoding. Empty for UTF-8.
std::string iconv_name(const std::string& encoding);
/// Whether it needs a byte order mark, as `utf-16` does.
bool leaves_byte_order_open(const std::string& encoding);
/// The size of the encoding's code unit: 2 for UTF-16.
std::size_t unit_bytes(const std::string& encoding);

/// Converts whole texts between UTF-8 and an encoding that has an `iconv_name`. For one thread.
class Transcoder {
 public:
  static Transcoder to(const std::string& encoding) { return {encoding, "UTF-8"}; }
  static Transcoder from(const std::string& encoding) { return {"UTF-8", encoding}; }
  Transcoder(Transcoder&& other) noexcept;
  ~Transcoder();

  /// Appends the text. Returns false if a character has no exact counterpart.
  bool convert(std::string_view text, ByteWriter& out);

 private:
  Transcoder(const std::string& to, const std::string& from);

  struct State;
  std::unique_ptr<State> state_;
};

/// The encoding that a byte order mark at the front of `start` names, or nothing.
std::string_view marked_encoding(std::string_view start);

/// UTF-8 without a byte order mark. A mark outranks `encoding`, and with neither the text is UTF-8.
/// What the encoding does not allow is passed on as bytes that UTF-8 does not allow, so that only
/// its row fails.
std::unique_ptr<ByteSource> decoded(std::unique_ptr<ByteSource> bytes, const std::string& encoding,
                                    std::string_view file_name);
/// For bytes whose `iconv_name` is known. Nothing is taken for a mark.
std::unique_ptr<ByteSource> in_utf8(std::unique_ptr<ByteSource> bytes, const std::string& encoding);
/// As `decoded`, for a text in memory.
std::string decoded_text(std::string_view bytes, const std::string& encoding,
                         std::string_view file_name);

/// For `init`: the likely encoding of a file that does not say.
struct EncodingGuess {
  /// Empty if the file has a byte order mark, seems to be UTF-8, or is in nothing that is known.
  std::string name;
  /// The first line beyond ASCII as it reads in that encoding, safe to print.
  std::string example;
};

/// Asks uchardet, if the first line beyond ASCII among `max_bytes` is not UTF-8. Bad bytes after a
/// line that is should fail their rows, and not garble all the others.
EncodingGuess guess_encoding(const InputFile& file, std::uint64_t max_bytes);

}  // namespace headrace

// For `init`: the likely encoding of a file that does not say.
#pragma once

#include <cstdint>
#include <string>

#include "format/file_selection.h"

namespace headrace::infer {

struct EncodingGuess {
  /// Empty if the file has a byte order mark, seems to be UTF-8, or is in nothing that is known.
  std::string name;
  /// The first line beyond ASCII as it reads in that encoding, safe to print.
  std::string example;
};

/// Asks uchardet, if the first line beyond ASCII among `most_bytes` is not UTF-8. Bad bytes after a
/// line that is should fail their rows, and not garble all the others.
EncodingGuess guess_encoding(const InputFile& file, std::uint64_t most_bytes);

}  // namespace headrace::infer

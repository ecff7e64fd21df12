// A type that was inferred from some rows holds only for values that are like theirs.
#pragma once

#include <string_view>

#include "format/file_format.h"

namespace headrace {

/// Whether some value that reads as `kind` would lose something by it. Where values show their
/// types, that may be the type.
inline bool may_lose_under_inference(Kind kind, const FileFormat& format) {
  return is_numeric(kind) || kind == Kind::Bool || kind == Kind::DateTime ||
         (kind == Kind::String && !format.has_untyped_cells);
}

/// What reading the trimmed `text` as `kind` would lose, or nothing. Inference gives a column that
/// kind only if this finds no loss in its sample.
std::string_view loss_under_inference(std::string_view text, Kind kind, const ReadOptions& options);

/// Whether a time has more places after its seconds than a `date_time` keeps.
bool has_too_fine_a_fraction(std::string_view time);

}  // namespace headrace

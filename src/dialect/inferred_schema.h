// A Source whose columns are found from its files, for a frame's scan and for a file in a query.
#pragma once

#include "dialect/readers.h"

namespace headrace::dialect {

/// For times with offsets from UTC, and dates that may be day first or month first. SQL needs them
/// typed, as it would compare their text with a date's without a word.
enum class TimesInDoubt : std::uint8_t { StayText, AreTyped };

inline constexpr std::uint64_t kInferredRows = 10'000;

/// Puts a `type` into the `config` of a Source whose `path` or `glob` shows none. It goes by the
/// first file's name, or else by its bytes.
void infer_format(Yaml& config, const Context& context);

/// Puts a `schema` into a Source's `config`, and the options that go with it. `overrides` is null,
/// or lists the columns whose types are given.
void infer_schema(Yaml& config, const Yaml& overrides, std::uint64_t rows, const Context& context,
                  TimesInDoubt times = TimesInDoubt::StayText);

}  // namespace headrace::dialect

// What a Source's options say about each flattened name, such as `address.city`.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "format/adaptation.h"
#include "format/json/options.h"
#include "format/reader.h"

namespace headrace::json {

struct NameRule {
  /// Its place among a row's tokens, if a column reads it.
  std::optional<std::uint32_t> cell;
  bool multiple = false;
  bool takes_objects = false;
  bool split_to_rows = false;
  /// Whether longer names that start with this one have rules.
  bool is_prefix = false;
};

struct Layout {
  Layout(const InputFile& file, const ReadRequest& read_request);

  Diagnostic error(std::string_view problem) const { return file_error(file_name, problem); }

  std::string file_name;
  const ReadRequest& request;
  const SourceOptions& options;
  /// Whether undeclared values count as used. Dead letters must not depend on what is built.
  bool carries;
  std::map<std::string, NameRule, std::less<>> rules;
  /// The names of `rules` by `loose_name`. Empty where two are alike in that.
  std::map<std::string, std::string> by_loose_name;
  std::vector<std::uint32_t> cell_of_column;  ///< Then one for each of the request's `folder_keys`.
  std::uint32_t width = 0;
};

/// A declared name without the backslashes of `\.`, `\[` and `\\`.
std::string flattened_name(std::string_view declared);

}  // namespace headrace::json

// From a Sink's `path` and `naming` to the names of its files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/span.h"

namespace headrace {

/// A path with `{source_file}`, `{source_path}` or `{batch_id}` in it, or none.
class PathTemplate {
 public:
  /// Raises if a placeholder is unknown.
  explicit PathTemplate(const Name& path);

  /// Whether each input file gets an output of its own.
  bool is_per_file() const;
  /// The folders before the first placeholder. No value leads out of them.
  std::string root() const;
  std::string render(std::string_view input_name, std::string_view batch_id) const;

  /// Literal text, then a placeholder, which is empty at the end.
  struct Segment {
    std::string text;
    std::string placeholder;
  };

 private:
  std::vector<Segment> segments_;
};

/// The paths of a split output's parts, which are numbered from 1.
struct PartNames {
  /// Raises if `naming` is malformed.
  static PartNames of(std::string_view path, const Name& naming);

  std::string prefix;
  int width = 0;
  std::string suffix;

  std::string path_of(std::uint64_t number) const;
  /// Absent if no part has this path.
  std::optional<std::uint64_t> number_of(std::string_view path) const;
};

}  // namespace headrace

// Settings that pass from the graph to the run as they were written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/span.h"

namespace headrace {

/// No run can start in less: the program, one worker's buffers, and some room for rows.
inline constexpr std::uint64_t kLeastMemoryLimit = std::uint64_t{24} << 20;

struct DeadLetterSettings {
  /// Ends the run if more than `max_rate` of the rows are dead-lettered.
  struct RateLimit {
    std::optional<double> max_rate;
    std::optional<std::uint64_t> min_records;
  };
  struct ForSource {
    Name source;
    std::optional<Name> path;
    RateLimit limit;
  };

  /// Always set under `strategy: continue`.
  std::optional<Name> path;
  bool include_reason = true;
  bool include_source_row = true;
  RateLimit limit;
  std::vector<ForSource> per_source;
  /// Set by binding, for `new_files_only`: the files of earlier runs are never replaced or removed.
  bool keeps_earlier = false;
};

struct ErrorSettings {
  bool continues = false;  ///< `strategy: continue`
  DeadLetterSettings dead_letters;
  std::optional<double> type_error_threshold;
  std::uint64_t max_group_buffer = 100'000;
};

struct JobSettings {
  std::string name;
  /// Where every relative path starts. Empty for the working directory.
  std::string base_dir;
  /// Where `use` looks for CXL modules, already resolved.
  std::string rules_path;
  std::optional<std::uint64_t> memory_limit;
  std::optional<std::size_t> batch_rows;
  std::optional<unsigned> threads;
  ErrorSettings errors;
  /// The pipeline file, compositions and schema files, and once the job is bound, its CXL modules.
  std::vector<std::string> definition_files = {};
};

enum class IfExists : std::uint8_t {
  Overwrite,
  Error,
  UniqueSuffix,
  ReplaceAll,       ///< Also the partitions and parts that the run does not write.
  ErrorUnlessSame,  ///< The default for partitions: one may only get the bytes that it has.
};

struct SplitSettings {
  enum class Oversize : std::uint8_t { Warn, Error, Allow };

  std::optional<std::uint64_t> max_records;
  std::optional<std::uint64_t> max_bytes;
  std::optional<Name> group_key;
  Name naming = {"{stem}_{seq:04}.{ext}", {}};
  bool repeat_header = true;
  Oversize oversize_group = Oversize::Warn;
};

}  // namespace headrace

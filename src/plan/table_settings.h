// What an author can say about a Delta table, and about reading only the files that it lacks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/span.h"
#include "database/settings.h"

namespace headrace {

struct DeltaOrigin {
  Name path;
  std::optional<std::int64_t> version = {};
};

struct DeltaTarget {
  using Mode = database::Mode;
  enum class OnSchemaChange : std::uint8_t { Error, AddColumns, Replace };
  enum class OnDuplicate : std::uint8_t { Error, First, Last };

  Mode mode = Mode::Create;
  OnSchemaChange on_schema_change = OnSchemaChange::Error;

  // Only for a merge.
  std::vector<Name> key = {};
  OnDuplicate on_duplicate = OnDuplicate::Error;
  std::optional<Name> sequence_by = {};
};

struct NewFilesOnly {
  enum class OnChangedFile : std::uint8_t { Error, Read, Skip };

  Span span;
  /// By default, the names of the pipeline and the Source.
  std::optional<Name> job = {};
  /// The nodes that are meant to see only this run's rows.
  std::vector<Name> per_run = {};
  bool is_all_per_run = false;
  OnChangedFile on_changed_file = OnChangedFile::Error;
  bool continues_changed_job = false;
};

}  // namespace headrace

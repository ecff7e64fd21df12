// From checked YAML to the parts of a graph.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.h"
#include "config/yaml.h"
#include "dialect/yaml.h"
#include "format/file_format.h"
#include "plan/graph.h"

namespace headrace::dialect {

/// What the readers share while one pipeline is loaded.
struct Context {
  struct Call {
    std::string file;  ///< Its real path.
    Name use;
  };

  std::vector<Diagnostic>& warnings;
  std::string base_dir;
  DateTime now{};
  std::vector<std::string> date_formats;
  /// The composition calls that are being read, the outermost first.
  std::vector<Call> calls;
  /// Checked compositions, by real path.
  std::map<std::string, Yaml> compositions;
  std::size_t nodes_read = 0;
  /// If set, gets the path of each composition and schema file.
  std::vector<std::string>* files_read = nullptr;
};

std::vector<Node> read_nodes(const Yaml& list, Context& context);
SourceSpec read_source(const Yaml& config, const Name& node, const Context& context);
SinkSpec read_sink(const Yaml& config, const Context& context);
database::Origin read_database_origin(const Yaml& config, const Context& context);
database::Target read_database_target(const Yaml& config, const Context& context);
/// `mode`, and for a merge its `key`.
std::pair<database::Mode, std::vector<Name>> read_mode_and_key(const Yaml& config);
DeltaTarget read_delta_target(const Yaml& config);
std::optional<NewFilesOnly> read_new_files_only(const Yaml& config);
/// A Source for each file that the query reads, and then its own node.
std::vector<Node> read_sql(const Yaml& node, const Context& context);
/// CXL or SQL, with places that point into the file.
Code read_code(const Yaml& value);
/// Reads the composition's file, and binds its ports and parameters.
Node read_composition_call(const Yaml& call, Context& context);

std::vector<SortField> read_sort_fields(const Yaml& list);
/// Refuses what only looks like a path: a URL, or a text with a CXL variable in it.
void check_path(const Name& path);
void check_output_path(const Name& path);
/// The seconds in "90m" or "3d".
std::optional<std::int64_t> parse_age(std::string_view text);
FileSelection read_file_selection(const Yaml& config, const Name& node, DateTime now);
/// A list of columns, or the path of a file that holds one. For a Sink, `written` is its format,
/// and the keys that mean nothing for that are refused.
std::vector<ColumnSpec> read_schema(const Yaml& schema, const Context& context,
                                    const FileFormat* written = nullptr);
/// Whether the code is of a fault that any YAML file can have. In a schema file or a composition,
/// such a fault gets the code for that kind of file.
inline bool is_general_code(std::string_view code) { return code.starts_with("E4"); }
/// For the schema of anything but a Source: refuses the keys that say how files are read.
std::vector<ColumnSpec> without_reading_keys(std::vector<ColumnSpec> columns);

struct FormatChoice {
  const FileFormat* format = nullptr;
  /// That of the file's name, if it is a known one. Beside a `type`, it stands for no option.
  Extension extension = {};
};
/// The format that a file's name or a pattern ends in, before any ending for compression.
std::optional<FormatChoice> format_shown(std::string name, bool is_regex);
FormatChoice read_format(const Yaml& config, const Name& path);
/// Both read the keys that belong to the format, and refuse those of other formats.
ReadOptions read_source_options(const Yaml& config, const FormatChoice& choice,
                                std::vector<ColumnSpec> columns);
WriteOptions read_sink_options(const Yaml& config, const FormatChoice& choice);

/// If `block` has a value for `key`, raises "`key` `why`" at that key.
void refuse_key(const Yaml& block, std::string_view key, std::string_view why, std::string help,
                std::string_view code = "E444");
/// Raises if `block` has `key`, which means nothing for `format`.
void refuse_for_format(const Yaml& block, std::string_view key, const FileFormat& format,
                       std::string_view code = "E444");

/// Where a file that `reference` names may be: beside the file that names it, or in `base_dir`.
std::optional<std::string> find_named_file(const Yaml& reference, const Context& context);

}  // namespace headrace::dialect

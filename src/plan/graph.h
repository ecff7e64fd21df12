// A job as its author described it: names unresolved and CXL unchecked. Every front end builds
// this, and `make_plan` checks it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/span.h"
#include "column/value.h"
#include "cxl/code.h"
#include "cxl/statement.h"
#include "database/settings.h"
#include "format/file_selection.h"
#include "format/options.h"
#include "plan/kinds.h"
#include "plan/settings.h"
#include "plan/table_settings.h"

namespace headrace {

using cxl::Code;

struct SortField {
  enum class Nulls : std::uint8_t { Last, First, Drop };

  Name field;
  bool descending = false;
  Nulls nulls = Nulls::Last;
};

class MemoryTable;

struct SourceSpec {
  /// Its rows are those of `table`, which is attached after loading, and `files` is not used.
  bool in_memory = false;
  std::shared_ptr<const MemoryTable> table;
  FileSelection files;
  ReadOptions read;
  std::vector<SortField> sort_order;
  bool repair_unsorted = true;
  std::vector<Name> correlation_key;
  /// `dlq_granularity: document`: one failed row rejects its whole file.
  bool rejects_whole_file = false;
  std::uint64_t min_rows = 0;
  /// If set, each `key=value` folder of a file's name gives a column, but for those in this prefix.
  std::optional<std::string> partition_root;
  /// With this it is `in_memory`, and binding asks the database for the table.
  std::optional<database::Origin> database = {};
  /// With this the table's log gives the files, and of `files` only `on_no_match` counts.
  std::optional<DeltaOrigin> delta = {};
  std::optional<NewFilesOnly> new_files_only = {};
};

struct TransformSpec {
  struct Window {
    struct Frame {
      bool by_range = false;
      /// Each is `unbounded`, a number or a span of time.
      Name preceding;
      Name following;
      bool is_start_open = false;
      bool is_end_open = false;
    };

    /// Empty for `analytic_window`.
    std::string name;
    std::vector<Name> group_by;
    std::vector<SortField> sort_by;
    std::optional<Frame> frame;
  };

  struct Validation {
    std::string name;
    std::optional<Name> field;
    Code check;  ///< A condition, or the name of a check on `field`, such as `not_empty`.
    std::vector<std::pair<Name, Value>> args;
    bool warns_only = false;
    std::string message;
  };
  /// A `$record` variable.
  struct Variable {
    Name name;
    Kind kind{};
    Value initial;
  };
  /// An item of `log`. It reads the input row.
  struct Log {
    using When = cxl::Statement::Occasion;

    When when{};
    std::string level;
    std::string message;  ///< With the event's name.
    std::uint64_t every = 1;
    std::vector<Name> fields;
    std::optional<Code> condition;
  };
  /// A field of the output, and what it is called after the statements.
  struct Alias {
    Name output;
    Name input;
  };

  Code cxl;
  std::vector<Window> windows;
  std::vector<Validation> validations;
  std::vector<Variable> declares;
  std::vector<Log> logs;
  std::uint64_t max_expansion = 10'000;
  /// If any, the whole output. Otherwise that is all fields but `drop`, with `rename` applied.
  std::vector<Alias> select;
  std::vector<Name> drop;
  std::vector<Alias> rename;
};

struct AggregateSpec {
  enum class Strategy : std::uint8_t { Auto, Hash, Streaming };

  std::vector<Name> group_by;
  Code cxl;
  Strategy strategy = Strategy::Auto;
  Span strategy_span;
  bool across_files = true;
  /// Each has some of `group_by`. If there are any, each gives its own groups.
  std::vector<std::vector<Name>> grouping_sets = {};
  /// Names an int with a bit for each of `group_by` that a row's set leaves out.
  std::optional<Name> grouping_id = {};
};

struct RouteSpec {
  std::vector<std::pair<Name, Code>> conditions;
  Name default_branch;
  bool inclusive = false;
};

/// Both modes give the inputs as listed.
struct MergeSpec {
  SetOperation operation = {};
  /// Fields are paired by name, and one that an input lacks is null there.
  bool by_name = false;
};

struct CombineSpec {
  enum class Match : std::uint8_t { First, All, Collect, One };
  enum class Propagate : std::uint8_t { Driver, All, Named };

  struct AsOf {
    Code driver;
    Code build;
    AsOfDirection direction = AsOfDirection::Backward;
    std::optional<Name> tolerance = {};
    bool allows_equal = true;
  };

  std::vector<Name> qualifiers;  ///< One for each input of the node.
  /// Absent in a cross join, and in an as-of join without equalities.
  std::optional<Code> where;
  std::optional<AsOf> as_of;
  Code cxl;
  std::optional<Match> match;
  /// Semi and Anti take two inputs, ignore `match`, and `cxl` sees only the driver.
  JoinKind kind = JoinKind::Left;
  bool requires_match = false;  ///< `on_miss: error`
  std::optional<Name> drive;
  std::optional<std::uint64_t> max_output_rows;
  Propagate propagate_ck = Propagate::Driver;
  std::vector<Name> propagated_keys;
};

struct ReshapeSpec {
  using Assignments = std::vector<std::pair<Name, Code>>;
  struct Synthesize {
    bool copies_trigger = true;
    Assignments overrides;
  };
  struct Rule {
    Name name;
    Code when;
    Assignments set;
    std::optional<Synthesize> synthesize;
  };

  std::vector<Name> partition_by;
  std::vector<SortField> order_by;
  std::vector<Rule> rules;
};

struct CullSpec {
  std::vector<Name> partition_by;
  std::vector<SortField> order_by;
  std::vector<std::pair<Name, Code>> rules;
  Name removed_to;
};

struct SortSpec {
  std::vector<SortField> by;
};

struct LimitSpec {
  /// Without it, all that follow the offset.
  std::optional<std::uint64_t> rows;
  std::uint64_t offset = 0;
};

struct SqlSpec {
  Span query;
  /// For each input of the node, what the query calls it. A file is called as FROM writes it.
  std::vector<Name> tables;
  struct Parameter {
    std::string name;
    Value value;
  };
  std::vector<Parameter> parameters;
};

class FunctionBody;

struct FunctionSpec {
  /// `module:function`. Empty if only a program that attaches the body can run the node.
  Name function;
  /// The folder of the file that holds the node, where the module is looked for first.
  std::string folder;
  /// Attached after loading. A plan can be made without it, but not run.
  std::shared_ptr<const FunctionBody> body;
  /// Without them the body is opaque: it takes whole records, and `writes` is all of its output.
  std::optional<std::vector<Name>> reads;
  /// At least one. A body over groups gives these, after the keys that are not among them.
  std::vector<ColumnSpec> writes;
  /// With these, the body takes a group at a time, and gives any number of rows for it.
  std::optional<std::vector<Name>> group_by;
  std::vector<SortField> order_by;  ///< Within a group.
  /// Each result depends on its own row or group alone, and a call has no other effect.
  bool pure = false;
  /// Worker processes for the body. With 0 it runs in the engine's own.
  unsigned processes = 0;
  /// The most rows in a call. With 0 the engine chooses.
  std::size_t batch_rows = 0;
};

struct SinkSpec {
  struct Mapping {
    Name output;
    Name input;
  };

  Name path;
  WriteOptions write;
  bool include_unmapped = true;
  bool include_correlation_keys = false;
  std::vector<Mapping> mapping;
  std::vector<Name> exclude;
  std::vector<ColumnSpec> schema;
  std::vector<SortField> sort_order;
  bool any_row_order = false;
  IfExists if_exists = IfExists::Overwrite;
  int unique_suffix_width = 0;
  std::optional<SplitSettings> split;
  /// With these, `path` is a folder.
  std::vector<Name> partition_by;
  /// With this, `path` only names the table in messages.
  std::optional<database::Target> database = {};
  /// With this, `path` is the table's folder.
  std::optional<DeltaTarget> delta = {};
  /// Only for a merge into that.
  std::optional<Code> delete_when = {};
};

struct Node;

/// One call of a composition, with its file already read.
struct CompositionSpec {
  struct Port {
    Name name;
    std::vector<ColumnSpec> schema;  ///< The least that the input must have.
  };

  std::vector<Port> inputs;  ///< One for each input of the node. The body reads them by name.
  std::vector<std::pair<Name, Name>> outputs;         ///< A port, and what in the body it gives.
  std::vector<std::pair<std::string, Value>> config;  ///< Read as `$config.NAME`.
  std::vector<Node> body;
};

struct Node {
  Name name;
  std::vector<Name> inputs;  ///< Each is "node" or "node.port".
  std::variant<SourceSpec, TransformSpec, AggregateSpec, RouteSpec, MergeSpec, CombineSpec,
               ReshapeSpec, CullSpec, SortSpec, LimitSpec, FunctionSpec, SqlSpec, CompositionSpec,
               SinkSpec>
      spec;
  /// Stands for what the node does to rows. It is stored in tables: see `dialect/fingerprint.h`.
  std::uint64_t fingerprint = 0;

  NodeKind kind() const { return static_cast<NodeKind>(spec.index()); }
};
static_assert(std::variant_size_v<decltype(Node::spec)> == std::to_underlying(NodeKind::Sink) + 1);

struct Graph {
  JobSettings settings;
  std::vector<std::pair<std::string, Value>> variables;  ///< Read as `$vars.NAME`.
  std::vector<Node> nodes;                               ///< In any sequence.
};

struct FunctionNode {
  std::string name;    ///< "call.node" inside a composition.
  FunctionSpec* spec;  ///< Points into the graph.
};

std::vector<FunctionNode> function_nodes(Graph& graph);

/// Give a loaded graph what a pipeline's text cannot hold. Both raise if the graph has no such
/// node.
void attach_body(Graph& graph, std::string_view node, std::shared_ptr<const FunctionBody> body);
void attach_table(Graph& graph, std::string_view node, std::shared_ptr<const MemoryTable> table);

/// "node.port" as its two parts. The port may be empty.
std::pair<std::string_view, std::string_view> split_reference(std::string_view reference);

/// The nodes' indices, each after those that it reads, and otherwise as written. Raises for a bad
/// or repeated name, an input that is neither a node nor one of `ports`, and a cycle.
std::vector<std::size_t> binding_sequence(std::span<const Node> nodes, std::span<const Name> ports);

}  // namespace headrace

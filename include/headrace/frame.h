// A frame describes rows and holds none. Describing calls check names and types at once, and give a
// new frame. Demanding calls run the graph, each time from its sources.
//
// A describing call that fails gives a frame that holds the error. Later calls pass it on, and
// `check` or a demand returns it. Frames are immutable, cheap to copy, and safe to share between
// threads. A `Map` of settings takes the keys that the node has in the YAML dialect.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <source_location>
#include <string>
#include <utility>
#include <vector>

#include "headrace/body.h"
#include "headrace/demand.h"
#include "headrace/error.h"
#include "headrace/export.h"
#include "headrace/expr.h"
#include "headrace/table.h"
#include "headrace/value.h"

namespace headrace::api {

class GroupBy;
class Pipeline;
struct FrameState;

using Here = std::source_location;

struct SortBy {
  Term key;
  bool descending = false;
  bool nulls_last = true;
};

struct JoinOptions {
  enum class How : std::uint8_t { Inner, Left, Right, Full, Semi, Anti, Cross };

  /// Either keys that both sides have, or each side's.
  std::vector<Term> on;
  std::vector<Term> left_on;
  std::vector<Term> right_on;
  How how = How::Inner;
  /// For a column of the right side whose name the left has too.
  std::string suffix = "_right";
  /// Whether each pair of key columns becomes one. By default it does, but in a full join.
  std::optional<bool> coalesce;
};

struct AsOfOptions {
  enum class Strategy : std::uint8_t { Backward, Forward, Nearest };

  /// The time, or other ordered value: either one that both sides have, or each side's.
  std::optional<Term> on;
  std::optional<Term> left_on;
  std::optional<Term> right_on;
  /// Columns that must be equal: either those that both sides have, or each side's.
  std::vector<Term> by;
  std::vector<Term> by_left;
  std::vector<Term> by_right;
  Strategy strategy = Strategy::Backward;
  /// The greatest distance: a number, or a span such as "5m" or "1d12h". Empty for any.
  std::string tolerance;
  bool allow_exact_matches = true;
  std::string suffix = "_right";
  /// Whether the right side's time is left out, if it has the name of the left's.
  bool coalesce = true;
};

/// Which of the rows that are equal stay.
enum class Keep : std::uint8_t { First, Last, None };

struct PivotOptions {
  /// The column whose values become columns, and those values. Rows with others are left out.
  std::string on;
  List on_columns;
  /// The keys, and the columns to total. Each is by default all the others.
  std::vector<std::string> index;
  std::vector<std::string> values;
  /// `sum`, `mean`, `median`, `min`, `max`, `first`, `last` or `len`. Without it, a cell that has
  /// two rows is an error.
  std::string aggregate_function;
  /// Between a column's name and a value, if there are several `values`.
  std::string separator = "_";
};

struct UnpivotOptions {
  /// The columns that become rows, by default all but `index`.
  std::vector<std::string> on;
  std::vector<std::string> index;
  std::string variable_name = "variable";
  std::string value_name = "value";
};

/// The first rows of a frame, from the first rows of its sources.
struct Preview {
  std::vector<Heading> columns;
  std::vector<List> rows;
  /// Whether the frame may have more.
  bool is_cut = false;
  /// Steps that group, sort or join, and did not see all their rows.
  std::vector<std::string> partial_steps;
};

class HEADRACE_API Frame {
 public:
  explicit Frame(std::shared_ptr<const FrameState> state);

  Result<void> check() const;
  /// The declared columns, each with its kind: "int", "nullable(array)".
  Result<std::vector<Heading>> schema() const;
  /// The same with all that is known of each: "int32", "nullable(list(date_time(ms, UTC)))".
  Result<std::vector<Heading>> types() const;
  /// Calls the last step so, in plans and messages.
  Frame named(std::string name, const Place& at = Here::current()) const;

  // Describing calls.

  /// Keeps the rows for which the condition, an expression or CXL, is true.
  Frame filter(const Term& condition, const Place& at = Here::current()) const;
  /// Only these columns. If all are totals, one row.
  Frame select(const std::vector<Term>& columns, const Place& at = Here::current()) const;
  /// Adds or replaces columns. The name of an existing column always means its old value.
  Frame with_columns(const std::vector<Term>& columns, const Place& at = Here::current()) const;
  Frame drop(const std::vector<std::string>& columns, const Place& at = Here::current()) const;
  /// Each pair is a name and its new one.
  Frame rename(const std::vector<std::pair<std::string, std::string>>& names,
               const Place& at = Here::current()) const;
  GroupBy group_by(std::vector<Term> keys, Map settings = {}) const;
  /// Rows come in this frame's sequence, each with all its matches. A right join is the other way
  /// round. A cross join takes no keys.
  Frame join(const Frame& right, const JoinOptions& options,
             const Place& at = Here::current()) const;
  /// Gives each row the columns of the row of `right` that is closest in time, or nulls. Neither
  /// side need be sorted.
  Frame join_asof(const Frame& right, const AsOfOptions& options,
                  const Place& at = Here::current()) const;
  /// Stable.
  Frame sort(const std::vector<SortBy>& keys, const Place& at = Here::current()) const;
  /// The first row for each value of `subset`, or of all columns.
  Frame distinct(const std::vector<std::string>& subset = {},
                 const Place& at = Here::current()) const;
  Frame distinct(const std::vector<std::string>& subset, Keep keep,
                 const Place& at = Here::current()) const;
  Frame limit(std::uint64_t rows, const Place& at = Here::current()) const;
  /// Drops the first `offset` rows, and then keeps `rows`, or all.
  Frame slice(std::uint64_t offset, std::optional<std::uint64_t> rows = {},
              const Place& at = Here::current()) const;
  /// The rows that `other` has too, or lacks. Nulls are equal. Each row leaves once, or with
  /// `keeps_repeats` as often as both have it, or as this has it more.
  Frame intersect(const Frame& other, bool keeps_repeats = false,
                  const Place& at = Here::current()) const;
  Frame except(const Frame& other, bool keeps_repeats = false,
               const Place& at = Here::current()) const;
  /// A row for each element of these lists, which are of one length. None gives one row, with null.
  Frame explode(const std::vector<std::string>& columns, const Place& at = Here::current()) const;
  /// Puts the fields of these structs in their places.
  Frame unnest(const std::vector<std::string>& columns, const Place& at = Here::current()) const;
  Frame pivot(const PivotOptions& options, const Place& at = Here::current()) const;
  /// All rows for the first column, then all for the second, and so on.
  Frame unpivot(const UnpivotOptions& options = {}, const Place& at = Here::current()) const;

  // Function bodies. Types are words of the dialect, and the settings are `pure` and `batch_size`.
  // A body that is not pure is called for each row exactly once, in row sequence, by one thread at
  // a time. A pure one may be called by several.

  /// An opaque body: it takes whole records and makes new ones, of the columns in `schema`. No
  /// filter passes it, the read is not narrowed, and the sort order is lost.
  Frame map(RecordBody body, Map schema, const Map& settings = {},
            const Place& at = Here::current()) const;
  /// A declared body: it gets only the fields that it `reads`, and gives those that it `writes`,
  /// row for row. They are added or replaced.
  Frame map_batches(BatchBody body, const std::vector<std::string>& reads, Map writes,
                    const Map& settings = {}, const Place& at = Here::current()) const;

  // The dialect's other nodes, as YAML has them.

  Frame transform(Map settings, const Place& at = Here::current()) const;
  Frame aggregate(Map settings, const Place& at = Here::current()) const;
  Frame reshape(Map settings, const Place& at = Here::current()) const;
  /// The groups that are kept. `port` gives the others.
  Frame cull(Map settings, const Place& at = Here::current()) const;
  /// Each condition is named for its branch. `port` gives a branch.
  Frame route(const std::vector<Term>& conditions, Map settings,
              const Place& at = Here::current()) const;
  /// The names of the last step's outputs. The main one has none.
  std::vector<std::string> ports() const;
  Frame port(const std::string& name, const Place& at = Here::current()) const;

  /// Describes an output, for `run`. `format` is `csv`, `json`, `ndjson`, `parquet` or `arrow`, or
  /// empty for what the path shows.
  Pipeline sink(std::string path, std::string format = {}, Map settings = {},
                const Place& at = Here::current()) const;
  /// The same for a table of a database. The settings include `mode`, `key` and `driver`.
  Pipeline sink_database(std::string uri, std::string table, Map settings = {},
                         const Place& at = Here::current()) const;
  /// The same for a Delta table. The settings include `mode`, `key` and `partition_by`.
  Pipeline sink_delta(std::string path, Map settings = {}, const Place& at = Here::current()) const;

  // Demanding calls.

  /// Columns that a source did not declare come last.
  Result<Table> collect(const DemandOptions& options = {}) const;
  Result<Table> head(std::uint64_t rows, const DemandOptions& options = {}) const;
  Result<std::uint64_t> count(const DemandOptions& options = {}) const;
  /// If a source declares an order, no row is given before that is verified.
  Result<BatchReader> iter_batches(const DemandOptions& options = {}) const;
  /// A frame that reads these rows, and not their sources. They are held in up to a quarter of the
  /// memory limit and the rest on disk, until the last frame that reads them is gone.
  Result<Frame> cache(const DemandOptions& options = {}, const Place& at = Here::current()) const;
  /// Takes little time however large the sources are.
  Result<Preview> peek(std::uint64_t rows, const DemandOptions& options = {}) const;

  Result<Summary> write_csv(std::string path, Map settings = {}, const DemandOptions& options = {},
                            const Place& at = Here::current()) const;
  Result<Summary> write_json(std::string path, Map settings = {}, const DemandOptions& options = {},
                             const Place& at = Here::current()) const;
  Result<Summary> write_parquet(std::string path, Map settings = {},
                                const DemandOptions& options = {},
                                const Place& at = Here::current()) const;
  Result<Summary> write_excel(std::string path, Map settings = {},
                              const DemandOptions& options = {},
                              const Place& at = Here::current()) const;
  Result<Summary> write_xml(std::string path, Map settings = {}, const DemandOptions& options = {},
                            const Place& at = Here::current()) const;
  Result<Summary> write_fixed_width(std::string path, Map settings = {},
                                    const DemandOptions& options = {},
                                    const Place& at = Here::current()) const;
  Result<Summary> write_database(std::string uri, std::string table, Map settings = {},
                                 const DemandOptions& options = {},
                                 const Place& at = Here::current()) const;
  Result<Summary> write_delta(std::string path, Map settings = {},
                              const DemandOptions& options = {},
                              const Place& at = Here::current()) const;

  /// The plan of `collect`.
  Result<std::string> explain(const ExplainRequest& request = {},
                              const DemandOptions& options = {}) const;
  /// A pipeline that writes these rows to standard output, as CSV.
  Result<std::string> to_yaml(const YamlRequest& request = {}) const;

  const FrameState& state() const { return *state_; }

 private:
  std::shared_ptr<const FrameState> state_;
};

class HEADRACE_API GroupBy {
 public:
  GroupBy(Frame rows, std::vector<Term> keys, Map settings);

  /// One row for each group, over all files: its keys, then these totals.
  Frame agg(const std::vector<Term>& totals, const Place& at = Here::current()) const;
  /// The first or the last rows of each group, in row sequence, with the keys in front.
  Frame head(std::uint64_t rows, const Place& at = Here::current()) const {
    return end_rows(rows, true, at);
  }
  Frame tail(std::uint64_t rows, const Place& at = Here::current()) const {
    return end_rows(rows, false, at);
  }
  /// Calls `body` once for each group. It gives any number of rows of the columns in `schema`,
  /// which follow the keys. The settings are `reads`, `order_by` and `pure`.
  Frame map_groups(BatchBody body, Map schema, const Map& settings = {},
                   const Place& at = Here::current()) const;

 private:
  Frame end_rows(std::uint64_t rows, bool from_start, const Place& at) const;

  Frame rows_;
  std::vector<Term> keys_;
  Map settings_;
};

/// `source` is a path, a glob, a folder or a list of paths. `schema` may be a Map from names to
/// types. Without it, the types are inferred from the first 10,000 rows, or `infer_schema_length`,
/// but for those in `schema_overrides`. The keys of `options` may stand beside the others.
HEADRACE_API Frame scan_csv(const Value& source, Map settings = {},
                            const Place& at = Here::current());
HEADRACE_API Frame scan_json(const Value& source, Map settings = {},
                             const Place& at = Here::current());
HEADRACE_API Frame scan_parquet(const Value& source, Map settings = {},
                                const Place& at = Here::current());
HEADRACE_API Frame scan_ipc(const Value& source, Map settings = {},
                            const Place& at = Here::current());
HEADRACE_API Frame scan_excel(const Value& source, Map settings = {},
                              const Place& at = Here::current());
HEADRACE_API Frame scan_xml(const Value& source, Map settings = {},
                            const Place& at = Here::current());
/// It needs a `schema`, with each column's `width`.
HEADRACE_API Frame scan_fixed_width(const Value& source, Map settings = {},
                                    const Place& at = Here::current());
/// The settings name a `table` or hold a `query`. The database is asked for the columns at once.
HEADRACE_API Frame scan_database(std::string uri, Map settings, const Place& at = Here::current());
/// The latest version of a Delta table at each demand, or the setting `version`.
HEADRACE_API Frame scan_delta(std::string path, Map settings = {},
                              const Place& at = Here::current());

/// Takes over an Arrow C stream, which only one demand can read.
HEADRACE_API Frame from_arrow(ArrowArrayStream* stream, Map settings = {},
                              const Place& at = Here::current());
/// `open` fills a new stream of the same rows, now and for each demand after the first.
HEADRACE_API Frame from_arrow(std::function<void(ArrowArrayStream*)> open, Map settings = {},
                              const Place& at = Here::current());

/// One frame after another. They need the same columns, in any sequence, unless `fill` gives nulls
/// for those that a frame lacks.
HEADRACE_API Frame concat(const std::vector<Frame>& frames, bool fill = false,
                          const Place& at = Here::current());

using NamedFrames = std::vector<std::pair<std::string, Frame>>;

/// One query. It reads `tables` by their names, and `parameters` as `$name`.
HEADRACE_API Frame sql(const std::string& query, const NamedFrames& tables = {},
                       const Map& parameters = {}, const Place& at = Here::current());
/// A Combine of the dialect, which reads each input by its name.
HEADRACE_API Frame combine(const NamedFrames& inputs, Map settings,
                           const Place& at = Here::current());
/// Calls a composition's file, with a frame for each of its ports.
HEADRACE_API Frame composition(std::string path, const NamedFrames& inputs, Map parameters = {},
                               const Place& at = Here::current());

}  // namespace headrace::api

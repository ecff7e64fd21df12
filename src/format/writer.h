// The one interface behind which every output format is written. Workers encode rows into buffers
// of their own, all at once. Then, one at a time and in row sequence, they have a file's writer
// turn each buffer into the bytes that come next in that file. Slow work is left as jobs for later.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.h"
#include "base/span.h"
#include "column/column.h"
#include "column/row_failures.h"
#include "format/options.h"
#include "storage/file.h"

namespace headrace {

class Stash;

/// The dead-letter category of the one failure of a writer that need not end the run.
inline constexpr std::string_view kJoinCollision = "multi_value_join_collision";

/// Outlives the writers made for it.
struct WriteRequest {
  WriteOptions options;
  std::vector<std::string> names;
  /// For a format that has a schema, each is a `stored_form`, and the writer has the values
  /// `fitted` to it.
  std::vector<Type> types;
  /// The undeclared columns that are not to be written.
  std::vector<std::string> skipped_extras;
  /// Whether an undeclared column can hold an array or a map.
  bool extras_can_nest = false;
  /// Those of `names` that show an undeclared column, and so stay as they were read.
  std::vector<std::string> mapped_extras = {};
  /// The Sink, for messages.
  Name sink;
  /// Those of `names` that are no paths, whatever dots they hold.
  std::vector<std::string> literal_names = {};

  /// For a format that `has_fixed_fields`: that of each name, if the Sink's `schema` gives one.
  std::vector<std::optional<FixedField>> fields = {};

  /// Whether the files are for the format's `PartJoiner`.
  bool writes_parts = false;
  /// For a part after the first: the undeclared names in the joiner's `leading_rows`.
  std::optional<std::vector<std::string>> leading_extras = {};

  // Only for a format that has a schema.
  struct SortedBy {
    std::size_t column = 0;
    bool descending = false;
    bool nulls_first = false;
  };
  std::vector<SortedBy> sorted_by = {};
};

struct OutputRows {
  std::size_t size = 0;
  std::vector<Column> columns;  ///< One for each name of the request.
  /// Packed as in `column/extras.h`. Empty if no undeclared columns are written.
  std::span<const Text> extras;
};

/// Encoded rows on their way to a file. Used by one thread at a time.
class RowBuffer {
 public:
  virtual ~RowBuffer() = default;

  /// Adds the rows from `first` on, and returns the row at which it stopped. It stops early only at
  /// a row with a column that it has no place for: empty the buffer, `widen` the writer, and go on.
  virtual std::size_t add(const OutputRows& rows, std::size_t first) = 0;
  virtual std::size_t size() const = 0;
  /// What the rows from `first` up to `end` add to a file.
  virtual std::size_t bytes(std::size_t first, std::size_t end) const = 0;
  virtual void clear() = 0;
};

using ByteSink = std::function<void(std::string_view)>;

/// Slow work that gives a file's next bytes, in two steps. The first can run on any thread at any
/// time after the file's earlier jobs have begun. It returns the second, which runs after theirs.
using BlockFinisher = std::move_only_function<void(const ByteSink&)>;
using BlockJob = std::move_only_function<BlockFinisher()>;

/// The bytes of one file: its head, those of each `append`, and its tail.
class FileWriter {
 public:
  virtual ~FileWriter() = default;

  virtual std::string head() = 0;
  /// The rows from `first` up to `end` of a settled buffer. The bytes last until it next changes.
  virtual std::string_view append(RowBuffer& rows, std::size_t first, std::size_t end) = 0;
  virtual std::string tail() = 0;
  /// A format that `compresses_itself` gives jobs in place of the bytes of those last two. They may
  /// run during later calls, and do not need the buffer.
  virtual std::vector<BlockJob> take_jobs() { return {}; }
  /// The bytes still to come if those rows were the last. With them, the file has a row.
  virtual std::size_t bytes_to_end(const RowBuffer& rows, std::size_t first,
                                   std::size_t end) const {
    return rows.bytes(first, end);
  }

  /// Whether the writer was widened after the file began, so that it needs a `rewrite` at the end.
  virtual bool is_outdated() const { return false; }
  /// Reads the file, and passes the bytes that should replace it to `write`, a block at a time.
  virtual void rewrite(const ReadFile& /*outdated*/, const ByteSink& /*write*/) const {}
};

/// Writes files that share their columns. Const methods are thread-safe. The others, and those of
/// its FileWriters, are called one at a time, in row sequence.
class Writer {
 public:
  virtual ~Writer() = default;

  /// Fails the rows that the format cannot hold. Only the others may be added to a buffer.
  virtual void check(const OutputRows& rows, RowFailures& failures) const = 0;
  virtual std::unique_ptr<RowBuffer> new_buffer() const = 0;
  /// About all the rows that were checked.
  virtual std::vector<Diagnostic> warnings() const { return {}; }

  /// Gives it a place for what its files hold from turn to turn. Called before any file begins.
  virtual void use(const std::shared_ptr<Stash>& /*stash*/) {}
  /// Makes places for one row's undeclared columns.
  virtual void widen(Text /*extras*/) {}
  /// Brings a buffer up to the columns that earlier rows have added since it was filled.
  virtual void settle(RowBuffer& /*rows*/) {}
  virtual std::unique_ptr<FileWriter> new_file(bool with_header) = 0;
};

/// A whole file that one Sink wrote, to become a section of a file that several share.
struct Section {
  std::string name;
  std::shared_ptr<const ReadFile> file;
};

/// Makes one file of parts, each a file that another writer made for the same request. A part is a
/// head, its rows and a tail. As it stands, this class joins parts that are nothing but rows.
class PartJoiner {
 public:
  /// `separator` goes between the rows of two parts. `tail` ends each part that has rows.
  explicit PartJoiner(std::string_view separator = {}, std::string_view tail = {})
      : separator(separator), tail(tail) {}
  virtual ~PartJoiner() = default;

  /// Why this Sink needs one writer after all, as words that follow its name, or nothing.
  /// `may_widen` says whether the parts can differ in their undeclared columns.
  virtual std::string_view obstacle(bool /*may_widen*/) const { return {}; }
  virtual std::string read_head(const ReadFile& /*part*/) const { return {}; }
  /// The head that a single writer would have given the rows of all these parts.
  virtual std::string common_head(std::span<const std::string> heads) const {
    return heads.front();
  }
  /// Passes to `write`, a block at a time, what the part is under the `common` head.
  virtual void rewrite(const ReadFile& /*part*/, std::string_view /*common*/,
                       const ByteSink& /*write*/) const {}

  /// Each part but the last must have a multiple of this many rows.
  virtual std::uint64_t row_multiple() const { return 1; }
  /// If not 0, no later row of the file may bring a new undeclared column.
  virtual std::uint64_t leading_rows() const { return 0; }
  /// If the file ends with a footer about all its rows: where those of a part end.
  virtual std::optional<std::uint64_t> end_of_rows(const ReadFile& /*part*/) const { return {}; }
  /// Passes that footer to `write`, a block at a time.
  virtual void write_footer(std::span<const std::string> /*paths*/,
                            const ByteSink& /*write*/) const {}

  const std::string_view separator;
  const std::string_view tail;
};

}  // namespace headrace

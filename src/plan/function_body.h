// Code of the author's, which the engine can call but not read.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "column/column.h"
#include "column/schema.h"
#include "format/arrow/c_data.h"
#include "plan/explain/measurements.h"

namespace headrace {

/// What the author's code is called with.
enum class BodyForm : std::uint8_t {
  Records,  ///< One whole record, for which it gives one.
  Batches,  ///< The fields that it reads of many rows, for which it gives as many.
  Groups,   ///< The rows of one group, for which it gives any number.
};

/// What stays the same for a body throughout a run.
struct BodySetting {
  std::string node;
  BodyForm form{};
  std::vector<Field> reads;
  std::vector<Field> writes;
  bool pure = false;
  unsigned processes = 0;
  DateTime now{};
  /// Whether the records or groups after a failed one are still wanted.
  bool continues = false;
  /// If it is there and turns true, a long call should return with whatever it has.
  const std::atomic<bool>* interrupted = nullptr;
};

/// Its items are its rows or, for a body over groups, its groups.
struct BodyInput {
  std::vector<Column> columns;  ///< One for each of `reads`.
  std::size_t rows = 0;
  /// Of whole records, packed as in `column/extras.h`.
  std::optional<Column> undeclared = {};
  /// One past the last row of each group.
  std::vector<Row> group_ends = {};
};

struct BodyFailure {
  /// `kNoRow` if a batch failed as a whole.
  Row item = 0;
  std::string message;
  /// What the author's code threw, if it did.
  std::exception_ptr cause = {};
  std::string field = {};
};

struct BodyResult {
  /// One for each of `writes`. A row that failed or was not reached holds nulls, and such a group
  /// has no rows. If a batch failed as a whole, there are none.
  std::vector<Column> columns;
  /// One past the last row that each group gave.
  std::vector<Row> group_ends = {};
  std::vector<BodyFailure> failures = {};
  BodyMeasurements time = {};
};

/// Ends the run under either strategy. The message follows "the body of `score` failed: ".
class BodyError : public std::runtime_error {
 public:
  explicit BodyError(const std::string& message, std::exception_ptr cause = {})
      : std::runtime_error(message), cause_(std::move(cause)) {}

  /// What the author's code threw, if it did.
  const std::exception_ptr& cause() const { return cause_; }

 private:
  std::exception_ptr cause_;
};

/// A result in the kind of its field. An int may stand for a float or a decimal, and anything for
/// `any`. Both throw a BodyError for another kind.
Column as_declared(const Field& field, Column values);
Value as_declared(const Field& field, Value value);

/// A body during one attempt at a run.
class RunningBody {
 public:
  virtual ~RunningBody() = default;

  /// The input has rows. Calls overlap only if the body is pure or has processes. An exception ends
  /// the run under either strategy.
  virtual BodyResult call(const BodyInput& input) = 0;
  /// What makes a thread's calls cheaper. The thread that asks also drops it, and may call without.
  virtual std::shared_ptr<void> prepare_thread() const { return nullptr; }
};

class FunctionBody {
 public:
  virtual ~FunctionBody() = default;

  /// `setting` outlives the result. Several runs may use one body at the same time.
  virtual std::unique_ptr<RunningBody> start(const BodySetting& setting) const = 0;
};

// A body's input and results, through the Arrow C data interface. What follows throws a BodyError
// for values that cannot cross.

/// A struct of the fields that a body reads.
struct ArrowInput {
  arrow_c::Owned<ArrowSchema> schema;
  arrow_c::Owned<ArrowArray> array;
};

ArrowInput as_arrow(const BodySetting& setting, const BodyInput& input);

/// Copies the batches that a body gives into its result.
class ArrowResults {
 public:
  ArrowResults(const BodySetting& setting, BodyResult& result);

  /// A struct with a child for each field that the body writes, in that sequence.
  void append(const ArrowSchema& schema, const ArrowArray& array);
  void finish();

 private:
  const BodySetting& setting_;
  BodyResult& result_;
  std::vector<std::vector<Column>> parts_;  // By field.
};

}  // namespace headrace

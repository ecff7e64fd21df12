// What a function body takes and gives.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "headrace/export.h"
#include "headrace/value.h"

namespace headrace::api {

struct RowBatchData;

/// The fields that a body reads, of a batch or a group. It and its spans are valid during the call.
/// A name that the body does not read, or a span of the wrong type, throws, and so ends the run.
class HEADRACE_API RowBatch {
 public:
  explicit RowBatch(const RowBatchData& data) : data_(&data) {}

  std::size_t size() const;

  /// Without a copy. What stands at a null row has no meaning.
  std::span<const bool> bools(std::string_view field) const;
  std::span<const std::int64_t> ints(std::string_view field) const;
  std::span<const double> floats(std::string_view field) const;
  std::span<const std::string_view> strings(std::string_view field) const;
  /// For each row, 1 if it is null. Empty if no row is.
  std::span<const std::uint8_t> nulls(std::string_view field) const;

  /// For a field of any type, and slower.
  List values(std::string_view field) const;

 private:
  const RowBatchData* data_;
};

/// One field of a body's result. Only a List can hold nulls, or values of the other types.
using Series = std::variant<std::vector<bool>, std::vector<std::int64_t>, std::vector<double>,
                            std::vector<std::string>, List>;
using NamedSeries = std::vector<std::pair<std::string, Series>>;

using RecordBody = std::function<Map(const Map& record)>;
using BatchBody = std::function<NamedSeries(const RowBatch& rows)>;

/// In a function body, the run's one instant, in UTC. Elsewhere, nothing.
HEADRACE_API std::optional<DateTime> now();

}  // namespace headrace::api

// How columns are named and told apart.
#pragma once

#include <cstdint>
#include <deque>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "column/type.h"

namespace headrace {

/// Stands for one computed column across a whole plan. Writing to a name makes a new id, so an
/// expression keeps its meaning wherever a rewrite moves it.
enum class ColumnId : std::uint32_t {};

class ColumnSet {
 public:
  ColumnSet() = default;
  ColumnSet(std::initializer_list<ColumnId> ids);
  explicit ColumnSet(std::span<const ColumnId> ids);

  void insert(ColumnId id);
  void insert(const ColumnSet& other);
  void erase(ColumnId id);
  bool contains(ColumnId id) const;
  bool covers(const ColumnSet& other) const;
  bool overlaps(const ColumnSet& other) const;
  ColumnSet intersection(const ColumnSet& other) const;

  bool empty() const { return ids_.empty(); }
  std::size_t size() const { return ids_.size(); }
  /// In ascending order.
  auto begin() const { return ids_.begin(); }
  auto end() const { return ids_.end(); }
  bool operator==(const ColumnSet&) const = default;

 private:
  std::vector<ColumnId> ids_;
};

struct Field {
  std::string name;
  Type type;
  ColumnId id{};
};

/// Every column of a plan, under the name that it was made with.
class ColumnCatalog {
 public:
  const Field& add(std::string name, Type type);
  const Field& operator[](ColumnId id) const { return fields_[static_cast<std::size_t>(id)]; }
  /// "a, b", for messages.
  std::string names(std::span<const ColumnId> ids) const;

 private:
  std::deque<Field> fields_;
};

/// The columns of a stream of rows.
struct Schema {
  /// What a Sink writes, in order.
  std::vector<Field> fields;
  /// Columns that travel with a row and are not written: those in `hidden_name`, and those that CXL
  /// reads as `$source.file`, `$record.x`, `$meta.x` or `$ck.x`, under these names.
  std::vector<Field> hidden;

  const Field* find(std::string_view name) const;
  const Field* find_hidden(std::string_view name) const;
  /// Replaces the field of that name in its place, or appends it.
  void put(Field field);
  void put_hidden(Field field);
  void erase_hidden(std::string_view name);
  std::vector<std::string> names() const;
};

namespace hidden_name {
/// An Int: where the row was read. See `Origin`.
inline constexpr std::string_view kOrigin = "$origin";
/// An Int: the index of the row's file in the plan.
inline constexpr std::string_view kFile = "$file";
/// A String: the columns that the Source did not declare. See `extras.h`.
inline constexpr std::string_view kExtras = "$extras";
/// A String: the last Route branch that the row took, after a Merge of different ones.
inline constexpr std::string_view kRoute = "$route";
/// Starts the name of each field of the correlation key, which holds its value as it was read.
inline constexpr std::string_view kCorrelationPrefix = "$ck.";
}  // namespace hidden_name

/// Where a row was read, packed so that it fits an Int column.
struct Origin {
  static constexpr int kRowBits = 40;

  std::uint32_t file;  ///< An index into the plan's files.
  std::uint64_t row;   ///< From 1, the file's first data row.

  std::int64_t packed() const {
    return static_cast<std::int64_t>((std::uint64_t{file} << kRowBits) | row);
  }
  static Origin unpack(std::int64_t packed) {
    const auto bits = static_cast<std::uint64_t>(packed);
    return {static_cast<std::uint32_t>(bits >> kRowBits), bits & ((1ULL << kRowBits) - 1)};
  }
};

struct SortKey {
  ColumnId column{};
  bool descending = false;
  bool nulls_first = false;
  bool operator==(const SortKey&) const = default;
};

}  // namespace headrace

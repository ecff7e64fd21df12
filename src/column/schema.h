// How columns are named and told apart.
#pragma once

#include <bit>
#include <cstdint>
#include <deque>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "column/type.h"

namespace headrace {

/// Stands for one computed column across a whole plan. Writing to a name makes a new id, so an
/// expression keeps its meaning wherever a rewrite moves it.
enum class ColumnId : std::uint32_t {};

/// A sparse bitset. Columns that are used together were mostly made together, so a few words hold
/// even a wide row's.
class ColumnSet {
  struct Word {
    std::uint32_t index = 0;
    std::uint64_t bits = 0;  ///< Never 0. The lowest stands for the id `64 * index`.
    bool operator==(const Word&) const = default;
  };

 public:
  struct Iterator {
    using value_type = ColumnId;
    using difference_type = std::ptrdiff_t;

    const Word* word = nullptr;
    std::uint64_t passed = 0;

    ColumnId operator*() const {
      return ColumnId{(word->index * 64) + std::countr_zero(word->bits ^ passed)};
    }
    Iterator& operator++() {
      passed |= std::uint64_t{1} << std::countr_zero(word->bits ^ passed);
      if (passed == word->bits) *this = {word + 1};
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
    bool operator==(const Iterator&) const = default;
  };

  ColumnSet() = default;
  ColumnSet(std::initializer_list<ColumnId> ids);
  explicit ColumnSet(std::span<const ColumnId> ids);

  void insert(ColumnId id);
  void insert(const ColumnSet& other);
  void erase(ColumnId id);
  bool contains(ColumnId id) const;
  bool covers(const ColumnSet& other) const { return other.intersection(*this) == other; }
  bool overlaps(const ColumnSet& other) const { return !intersection(other).empty(); }
  ColumnSet intersection(const ColumnSet& other) const;

  bool empty() const { return words_.empty(); }
  std::size_t size() const;
  /// In ascending order.
  Iterator begin() const { return {words_.data()}; }
  Iterator end() const { return {words_.data() + words_.size()}; }
  bool operator==(const ColumnSet&) const = default;

 private:
  static Word word_of(ColumnId id);
  void insert(Word word);
  /// Those bits of `word` that are in the set.
  std::uint64_t common_bits(Word word) const;

  std::vector<Word> words_;  // By index.
};

struct Field {
  std::string name;
  Type type;
  ColumnId id{};
};

/// Fields in sequence, in blocks. Copies share the full blocks, which are immutable, so each node
/// of a plan has its own list at the cost of the blocks that it changes.
class FieldList {
 public:
  struct Iterator {
    using value_type = Field;
    using difference_type = std::ptrdiff_t;

    const FieldList* list = nullptr;
    std::size_t place = 0;

    const Field& operator*() const { return (*list)[place]; }
    const Field* operator->() const { return &**this; }
    Iterator& operator++() { return *this = {list, place + 1}; }
    Iterator operator++(int) { return {list, place++}; }
    bool operator==(const Iterator&) const = default;
  };

  FieldList() = default;
  FieldList(const std::vector<Field>& fields);
  operator std::vector<Field>() const { return {begin(), end()}; }

  bool empty() const { return size() == 0; }
  std::size_t size() const { return (full_.size() * kBlockSize) + last_.fields.size(); }
  const Field& operator[](std::size_t place) const {
    return block(place / kBlockSize).fields[place % kBlockSize];
  }
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size()}; }
  /// The place of the first field of that name, or `size()`.
  std::size_t place_of(std::string_view name) const;

  // Both end all references into the list.
  void push_back(Field field);
  /// `field` has the name of the one that it replaces.
  void replace(std::size_t place, Field field);

 private:
  static constexpr std::size_t kBlockSize = 64;
  struct Block {
    std::vector<Field> fields;
    std::string tags;  ///< One byte of each name's hash, so that a search compares few names.
  };

  const Block& block(std::size_t index) const {
    return index < full_.size() ? *full_[index] : last_;
  }

  std::vector<std::shared_ptr<const Block>> full_;
  Block last_;
};

/// Every column of a plan, under the name that it was made with.
class ColumnCatalog {
 public:
  ColumnCatalog() = default;
  /// Goes on from `all()` of another catalog.
  explicit ColumnCatalog(FieldList earlier) : earlier_(std::move(earlier)) {}

  /// The reference stays valid as long as the catalog.
  const Field& add(std::string name, Type type);
  const Field& operator[](ColumnId id) const {
    const std::size_t place = std::to_underlying(id);
    return place < earlier_.size() ? earlier_[place] : added_[place - earlier_.size()];
  }
  FieldList all() const;
  /// "a, b", for messages.
  std::string names(std::span<const ColumnId> ids) const;

 private:
  FieldList earlier_;
  std::deque<Field> added_;
};

/// The columns of a stream of rows.
struct Schema {
  /// What a Sink writes, in order.
  FieldList fields;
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

// What a Source's options say about each flattened name, such as `address.city`.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "format/adaptation.h"
#include "format/json/format.h"
#include "format/json/row_budget.h"
#include "format/reader.h"

namespace headrace::json {

struct NameRule {
  /// Its place among a row's tokens, if a column reads it.
  std::optional<std::uint32_t> cell;
  bool multiple = false;
  bool takes_objects = false;
  /// Whether each part of an array or an object becomes a value.
  bool builds_parts = false;
  bool split_to_rows = false;
  /// Whether longer names that start with this one have rules.
  bool is_prefix = false;
};

struct FlatName;

struct Layout {
  Layout(const InputFile& file, const ReadRequest& read_request);

  Diagnostic error(std::string_view problem) const { return file_error(file_name, problem); }
  /// For `on_unmapped: reject`. `what` is such as "a key".
  Diagnostic undeclared(const FlatName& name, std::string_view what, std::int64_t row) const;

  std::string file_name;
  const ReadRequest& request;
  /// Whether undeclared values count as used. Dead letters must not depend on what is built.
  bool carries;
  std::map<std::string, NameRule, std::less<>> rules;
  /// The names of `rules` by `loose_name`. Empty where two are alike in that.
  std::map<std::string, std::string> by_loose_name;
  std::vector<std::uint32_t> cell_of_column;  ///< Then one for each of the request's `folder_keys`.
  std::uint32_t width = 0;
  /// The most fields that a declared struct has. Each takes room even if an object lacks it.
  std::size_t widest_struct = 0;
};

/// A declared name without the backslashes of `\.`, `\[` and `\\`.
std::string flattened_name(std::string_view declared);

/// A flattened name. `{"a": {"b": 1}}` and `{"a.b": 1}` have different keys with one name.
struct FlatName {
  std::string_view text;
  NameRule rule;
  /// The last attempt at a row in which it had a value, and which of that row's values it was.
  std::uint64_t seen_in = 0;
  std::size_t seen_at = 0;
};

struct Key;
struct Node;

/// Text that was once found between two values, keys and all.
struct Gap {
  std::array<std::uint64_t, 2> first_bytes;
  std::array<std::uint64_t, 2> first_bytes_mask;
  std::string_view text;
  Key* next;  ///< Whose value follows. Null if the record ends.
  /// The names of the objects that start in it.
  std::vector<FlatName*> objects = {};
};

/// A path of keys from the top of a record.
struct Key {
  FlatName* name = nullptr;  ///< Null at the top.
  /// Set if `name` is a declared one that it has only loosely: the same key, with its own name.
  Key* as_written = nullptr;
  std::unordered_map<std::string_view, Key*> members;
  /// What has followed its value. At the top, what has started a record.
  std::vector<Gap> gaps;
  std::string path;  ///< As in `key_paths.h`.
  bool is_nested = false;
  /// At the top, whether any gap has `objects`.
  bool has_objects_in_gaps = false;
  /// The last object that had it, by the Flattener's count, and its value there.
  std::uint64_t met_in = 0;
  const Node* met_as = nullptr;
};

/// The keys that the records of one piece have had so far.
class Keys {
 public:
  /// New keys that no column reads are charged to `budget`.
  Keys(const Layout& layout, RowBudget& budget) : layout_(layout), budget_(budget), keys_(1) {}

  Key& top() { return keys_.front(); }
  /// `text` must outlive this.
  Key& member(Key& parent, std::string_view text);
  FlatName& named(std::string text);
  /// Tells the request of each declared column that has been met.
  void report_declared() const;
  bool has_loose_keys() const { return has_loose_keys_; }
  /// A key stands for a declared name that it has only loosely, unless the row has that very name
  /// too. Returns whether the leaves keep their keys. `attempt` is as in FlatName.
  template <class Leaf>
  bool settle_loose(std::span<Leaf> leaves, std::uint64_t attempt) {
    for (const Leaf& leaf : leaves) {
      if (leaf.key->as_written == nullptr) leaf.key->name->seen_in = attempt;
    }
    bool same = true;
    for (Leaf& leaf : leaves) {
      if (leaf.key->as_written == nullptr) continue;
      if (leaf.key->name->seen_in == attempt || !leaf.key->name->rule.cell) {
        leaf.key = leaf.key->as_written;
        same = false;
      } else if (!std::exchange(told_of_names_, true)) {
        layout_.request.warn(adapted_names(layout_.file_name));
      }
    }
    return same;
  }
  /// All that was charged.
  std::uint64_t bytes() const { return bytes_; }

 private:
  const Layout& layout_;
  RowBudget& budget_;
  std::uint64_t bytes_ = 0;
  std::deque<Key> keys_;
  std::unordered_map<std::string, FlatName> names_;
  bool has_loose_keys_ = false;
  bool told_of_names_ = false;
};

}  // namespace headrace::json

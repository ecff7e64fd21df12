// The keys that the records of one piece have had so far.
#pragma once

#include <array>
#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "format/json/layout.h"

namespace headrace::json {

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
  std::string path;  ///< As in `paths.h`.
  bool is_nested = false;
  /// At the top, whether any gap has `objects`.
  bool has_objects_in_gaps = false;
  /// The last object that had it, by the Flattener's count, and its value there.
  std::uint64_t met_in = 0;
  const Node* met_as = nullptr;
};

class Keys {
 public:
  explicit Keys(const Layout& layout) : layout_(layout), keys_(1) {}

  Key& top() { return keys_.front(); }
  /// `text` must outlive this.
  Key& member(Key& parent, std::string_view text);
  FlatName& named(std::string text);
  bool has_met(const std::string& name) const { return names_.contains(name); }
  bool has_loose_keys() const { return has_loose_keys_; }

 private:
  const Layout& layout_;
  std::deque<Key> keys_;
  std::unordered_map<std::string, FlatName> names_;
  bool has_loose_keys_ = false;
};

}  // namespace headrace::json

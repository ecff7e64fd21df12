#pragma once

#include <span>
#include <vector>

#include "format/reader.h"

namespace headrace {

/// Finds the files whose range of a column holds at least one of many keys. The bounds of all files
/// cut the values into slots, so its memory does not grow with the keys.
class KeyRanges {
 public:
  /// The range of each file.
  KeyRanges(Kind kind, std::vector<ColumnRange> ranges);

  /// None is null.
  void add(const Column& keys);
  /// Sets the flag of each file that holds none of the keys to false.
  void rule_out(std::vector<bool>& may_hold) const;

 private:
  std::size_t slot_of(const Value& bound) const;

  std::vector<ColumnRange> ranges_;
  /// Ascending, each once.
  std::vector<Value> bounds_;
  Column typed_bounds_;
  /// Whether a key lies below the first bound, at it, between that and the next, and so on.
  std::vector<std::uint8_t> has_key_;
};

}  // namespace headrace

// A shortcut in front of a KeyTable, for a key that is one short text with few values.
#pragma once

#include <span>
#include <vector>

#include "column/column.h"
#include "exec/hash/text_words.h"

namespace headrace {

/// Remembers a number for each text, in a cache with one place for each. It gives up for good once
/// it misses too often. Used by one thread at a time.
class FewTexts {
 public:
  /// Whether it is worth asking about these keys, in front of a table of `groups`.
  bool takes(std::span<const Column> keys, std::size_t groups) const;

  /// Writes each row's number, and returns the rows for which it knows none.
  std::vector<Row> find(const Column& keys, std::span<Row> numbers);
  /// Only after `find`. It may forget another text.
  void remember(Text key, Row number);

  std::size_t bytes() const { return places_.size() * sizeof(Place); }
  /// Forgets all numbers.
  void clear() { places_ = {}; }

 private:
  struct Place {
    /// At first those of no text, as their length is too large.
    TextWords words = {0, ~std::uint64_t{0}};
    Row number = 0;
  };

  std::vector<Place> places_;
  int poor_batches_ = 0;
};

}  // namespace headrace

// Hashing rows by their key columns, for every step that groups or joins. Keys are equal as in
// `compare`: null equals null, -0 equals 0, and a decimal's scale and a time's zone play no part.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "column/column.h"

namespace headrace {

/// One hash for each row, the same on every machine. Tables use its low 32 bits, which leaves the
/// high bits for partitions. With no keys, all rows hash alike.
void hash_keys(std::span<const Column> keys, std::span<std::uint64_t> hashes);

/// Sets `starts[row]` to 1 where a row's key differs from the row before, and for row 0; else to 0.
void mark_key_changes(std::span<const Column> keys, std::span<std::uint8_t> starts);

/// Numbers distinct keys from 0, in the sequence in which they first appear. It copies what it
/// keeps.
class KeyTable {
 public:
  explicit KeyTable(std::vector<Kind> kinds);
  KeyTable(KeyTable&&) noexcept;
  KeyTable& operator=(KeyTable&&) noexcept;
  ~KeyTable();

  /// Writes each row's number to `groups`, adding the keys that are new.
  void insert(std::span<const Column> keys, std::span<const std::uint64_t> hashes,
              std::span<Row> groups);
  /// Writes `kNoRow` for a key that is absent. Many threads may call it at once.
  void find(std::span<const Column> keys, std::span<const std::uint64_t> hashes,
            std::span<Row> groups) const;

  /// Brings the table into the cache, ahead of an `insert` that will reach much of it.
  void warm();

  std::size_t size() const;
  std::size_t bytes() const;
  /// The keys of the given groups, each as it first appeared. They may outlast the table.
  std::vector<Column> keys(Rows groups) const;
  /// Drops all keys, and keeps the room for as many.
  void reset();
  /// Also frees the memory.
  void clear();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace headrace

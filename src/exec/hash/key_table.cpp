// Open addressing with linear probing. A slot holds half of a hash and a group's number; the keys
// stand apart, packed, in the sequence of their numbers.
#include "exec/hash/key_table.h"

#include <algorithm>
#include <cstring>

#include "base/diagnostic.h"
#include "exec/hash/key_layout.h"
#include "exec/raw_memory.h"

namespace headrace {
namespace {

using Word = KeyLayout::Word;

struct Slot {
  std::uint32_t hash;
  Row group;  ///< `kNoRow` if the slot is empty.
};

/// Rows are packed and looked up this many at a time, so that their words stay in the first cache.
constexpr std::size_t kChunkRows = 256;
constexpr std::size_t kFirstSlots = 64;
/// A table with fewer slots stays in cache. It is kept sparse, as each collision costs a
/// mispredicted branch; a larger one is kept dense and prefetched.
constexpr std::size_t kCachedSlots = 8192;

/// Some rows of a batch, ready to be looked up.
struct KeyChunk {
  const Word* keys;
  const std::uint64_t* hashes;
  Row* groups;
  std::size_t size;
};

}  // namespace

struct KeyTable::State {
  explicit State(std::span<const Kind> kinds) : layout(kinds) { resize_slots(kFirstSlots); }

  KeyLayout layout;
  Buffer slots;
  std::size_t mask = 0;
  std::size_t size = 0;
  Buffer keys;
  bool is_warm = false;
  std::shared_ptr<KeyHeap> heap = std::make_shared<KeyHeap>();

  std::size_t key_bytes() const { return layout.words() * sizeof(Word); }
  Word* key_of(Row group) const { return keys.as<Word>() + (group * layout.words()); }
  bool is_cached() const { return mask + 1 < kCachedSlots; }
  std::size_t capacity() const { return (mask + 1) / (is_cached() ? 8 : 2); }

  void resize_slots(std::size_t count) {
    const Buffer old = std::exchange(slots, Buffer(count * sizeof(Slot)));
    std::memset(slots.data(), 0xFF, slots.size());
    mask = count - 1;
    for (const Slot slot : std::span(old.as<Slot>(), old.size() / sizeof(Slot))) {
      if (slot.group != kNoRow) place(slot);
    }
  }

  void place(Slot slot) const {
    std::size_t index = slot.hash & mask;
    while (slots.as<Slot>()[index].group != kNoRow) index = (index + 1) & mask;
    slots.as<Slot>()[index] = slot;
  }

  /// Makes room for `count` keys in all.
  void reserve(std::size_t count) {
    HEADRACE_CHECK(count <= kNoRow / 2);
    while (count > capacity()) resize_slots(2 * (mask + 1));
    if (count * key_bytes() > keys.size()) {
      keys.resize(std::max(count * key_bytes(), keys.size() + (keys.size() / 2)));
    }
  }

  /// Asks for each row's slot, then for the key that the slot names, then for that key's text.
  void prefetch(const KeyChunk& chunk) const {
    const Slot* const table = slots.as<Slot>();
    for (std::size_t i = 0; i < chunk.size; ++i) touch(&table[chunk.hashes[i] & mask]);
    for (std::size_t i = 0; i < chunk.size; ++i) {
      const Row group = table[chunk.hashes[i] & mask].group;
      const Word* const key = group == kNoRow ? chunk.keys : key_of(group);
      touch(key);
      touch(key + layout.words() - 1);
    }
    if (heap->text.bytes() == 0) return;
    for (std::size_t i = 0; i < chunk.size; ++i) {
      const Row group = table[chunk.hashes[i] & mask].group;
      if (group != kNoRow) layout.touch_text(key_of(group));
    }
  }

  /// `kWords` is the layout's, or 0 for any. `on_miss(slot, hash, key)` gives an absent key's
  /// group.
  template <std::size_t kWords>
  void probe_words(const KeyChunk chunk, auto on_miss) const {
    const std::size_t words = kWords != 0 ? kWords : layout.words();
    Slot* const table = slots.as<Slot>();
    const Word* const stored = keys.as<Word>();
    const std::size_t last = mask;
    for (std::size_t i = 0; i < chunk.size; ++i) {
      const Word* const key = chunk.keys + (i * words);
      const auto hash = static_cast<std::uint32_t>(chunk.hashes[i]);
      const auto matches = [&](const Word* other) {
        Word difference = 0;
#pragma GCC unroll 4
        for (std::size_t word = 0; word < words; ++word) difference |= key[word] ^ other[word];
        return difference == 0 || layout.same(key, other);
      };
      for (std::size_t index = hash & last;; index = (index + 1) & last) {
        const Slot slot = table[index];
        if (slot.group == kNoRow) {
          chunk.groups[i] = on_miss(table[index], hash, std::span(key, words));
          break;
        }
        if (slot.hash == hash && matches(stored + (slot.group * words))) {
          chunk.groups[i] = slot.group;
          break;
        }
      }
    }
  }

  void probe(const KeyChunk& chunk, auto on_miss) const {
    if (!is_cached() && !is_warm) prefetch(chunk);
    switch (layout.words()) {
      case 2: return probe_words<2>(chunk, on_miss);
      case 3: return probe_words<3>(chunk, on_miss);
      case 4: return probe_words<4>(chunk, on_miss);
      default: return probe_words<0>(chunk, on_miss);
    }
  }

  void for_each_chunk(std::span<const Column> columns, std::span<const std::uint64_t> hashes,
                      std::span<Row> groups, auto work) const {
    HEADRACE_CHECK(hashes.size() == groups.size());
    const Buffer packed(std::min(kChunkRows, groups.size()) * key_bytes());
    for (std::size_t first = 0; first < groups.size(); first += kChunkRows) {
      const std::size_t count = std::min(kChunkRows, groups.size() - first);
      layout.pack(columns, first, count, packed.as<Word>());
      work(KeyChunk{packed.as<Word>(), &hashes[first], &groups[first], count});
    }
  }
};

KeyTable::KeyTable(std::vector<Kind> kinds) : state_(std::make_unique<State>(kinds)) {}
KeyTable::KeyTable(KeyTable&&) noexcept = default;
KeyTable& KeyTable::operator=(KeyTable&&) noexcept = default;
KeyTable::~KeyTable() = default;

void KeyTable::insert(std::span<const Column> keys, std::span<const std::uint64_t> hashes,
                      std::span<Row> groups) {
  State& state = *state_;
  const auto add = [&state](Slot& slot, std::uint32_t hash, std::span<const Word> key) {
    slot = {hash, static_cast<Row>(state.size++)};
    Word* const kept = state.keys.as<Word>() + (slot.group * key.size());
    std::memcpy(kept, key.data(), key.size_bytes());
    state.layout.own(kept, *state.heap);
    return slot.group;
  };
  state.for_each_chunk(keys, hashes, groups, [&](const KeyChunk& chunk) {
    state.reserve(state.size + chunk.size);
    state.probe(chunk, add);
  });
  state.is_warm = false;
}

void KeyTable::find(std::span<const Column> keys, std::span<const std::uint64_t> hashes,
                    std::span<Row> groups) const {
  state_->for_each_chunk(keys, hashes, groups, [&](const KeyChunk& chunk) {
    state_->probe(chunk, [](Slot&, std::uint32_t, std::span<const Word>) { return kNoRow; });
  });
}

void KeyTable::warm() {
  // Long text is still fetched row by row.
  state_->is_warm = state_->heap->text.bytes() == 0;
  sweep(state_->slots.data(), state_->slots.size());
  sweep(state_->keys.data(), state_->size * state_->key_bytes());
}

std::size_t KeyTable::size() const { return state_->size; }

std::size_t KeyTable::bytes() const {
  return sizeof(State) + state_->slots.size() + state_->keys.size() + state_->heap->bytes();
}

std::vector<Column> KeyTable::keys(Rows groups) const {
  std::vector<Column> columns = state_->layout.unpack(state_->keys.as<Word>(), groups);
  for (Column& column : columns) {
    if (holds_text(column.kind())) column.keep_alive(state_->heap);
  }
  return columns;
}

void KeyTable::reset() {
  State& state = *state_;
  state.size = 0;
  std::memset(state.slots.data(), 0xFF, state.slots.size());
  state.heap = std::make_shared<KeyHeap>();
}

void KeyTable::clear() {
  state_->slots = {};
  state_->resize_slots(kFirstSlots);
  state_->keys = {};
  reset();
}

}  // namespace headrace

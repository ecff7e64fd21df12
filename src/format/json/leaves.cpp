#include "format/json/leaves.h"

#include <algorithm>
#include <utility>

namespace headrace::json {

Flattener::Flattener(const Layout& layout, Keys& keys, TextArena& arena, RowBudget& budget)
    : carries_(layout.carries), keys_(keys), arena_(arena) {
  for (const SplitToRows& split : layout.request.options.split_to_rows) {
    const std::string& position = split.position_column;
    splits_.push_back({split, keys.named(flattened_name(split.field.text)),
                       position.empty() ? nullptr : &keys.member(keys.top(), position),
                       std::make_unique<TreeParser>(arena, &budget)});
  }
}

void Flattener::for_each_row(const Node& record, const OnRow& on_row) {
  leaves_.clear();
  objects_.clear();
  repeated_.reset();
  has_replaced_ = false;
  add_members(keys_.top(), record, 0, false);
  fan_out(0, on_row);
}

void Flattener::add_members(Key& key, const Node& object, std::size_t rank, bool declared_only) {
  const std::uint64_t number = ++objects_met_;
  const std::size_t first_leaf = leaves_.size();
  for (const Node& member : object) {
    const Leaf leaf{&keys_.member(key, member.key), &member, rank};
    if (leaf.key->name->rule.split_to_rows) {
      leaves_.push_back(leaf);
      continue;
    }
    const std::size_t own_leaf = leaves_.size();
    add_value(leaf, declared_only);
    const Node* const earlier = std::exchange(leaf.key->met_as, &member);
    if (std::exchange(leaf.key->met_in, number) != number) continue;
    if (earlier->token.tag == Tag::Object || member.token.tag == Tag::Object)
      replace(*earlier, leaf, first_leaf, own_leaf);
  }
}

/// Takes out the leaves that a key had before its `later` value, whose own start at `later_leaf`.
/// Left in, two objects would merge.
void Flattener::replace(const Node& earlier, Leaf later, std::size_t first_leaf,
                        std::size_t later_leaf) {
  const auto is_earlier = [&](const Leaf& leaf) {
    return leaf.key == later.key ||
           (leaf.node >= &earlier && leaf.node < &earlier + earlier.extent);
  };
  const auto is_used = [&](const Leaf& leaf) {
    const NameRule& rule = leaf.key->name->rule;
    return (carries_ || rule.cell || rule.split_to_rows) &&
           (leaf.node >= later.node || is_earlier(leaf));
  };
  const std::span<Leaf> all(leaves_);
  if (earlier.written != later.node->written &&
      std::ranges::any_of(all.subspan(first_leaf), is_used)) {
    repeated_ = later;
  }
  const auto end = leaves_.begin() + static_cast<std::ptrdiff_t>(later_leaf);
  leaves_.erase(
      std::remove_if(leaves_.begin() + static_cast<std::ptrdiff_t>(first_leaf), end, is_earlier),
      end);
  has_replaced_ = true;
}

/// A column may hold an object whole. What is in it is then not undeclared, but may have columns
/// too.
void Flattener::add_value(Leaf leaf, bool declared_only) {
  const NameRule& rule = leaf.key->name->rule;
  if (leaf.node->token.tag != Tag::Object) {
    if (rule.cell || !declared_only) leaves_.push_back(leaf);
    return;
  }
  objects_.push_back(leaf);
  const bool whole = rule.cell && (rule.takes_objects || !rule.is_prefix);
  // An empty object has no member that would carry it.
  const bool is_empty = leaf.node->extent == 1 && !rule.is_prefix && !declared_only;
  if (whole || (is_empty && carries_)) leaves_.push_back(leaf);
  declared_only = declared_only || whole;
  if (rule.is_prefix || !declared_only)
    add_members(*leaf.key, *leaf.node, leaf.rank, declared_only);
}

Text Flattener::position_text(std::size_t position) {
  constexpr std::size_t kMaxKept = 1024;
  if (position <= positions_.size()) return positions_[position - 1];
  const Text text = arena_.copy(std::to_string(position));
  if (position <= kMaxKept) positions_.push_back(text);
  return text;
}

/// Leaves `leaves_` as it found them.
void Flattener::fan_out(std::size_t split, const OnRow& on_row) {
  if (split == splits_.size()) return on_row(leaves_);
  const std::vector<Leaf> before = leaves_;
  Leaf field{};
  std::erase_if(leaves_, [&](const Leaf& leaf) {
    if (leaf.key->name != &splits_[split].field) return false;
    const bool repeats = field.node != nullptr && field.rank == leaf.rank;
    if (repeats && field.node->written != leaf.node->written) repeated_ = leaf;
    field = leaf;
    return true;
  });

  std::size_t count = 0;
  const Tag tag = field.node != nullptr ? field.node->token.tag : Tag::Null;
  if (tag == Tag::Array) {
    PartReader reader(field.node->token, arena_);
    for (Part part; reader.next(part);) {
      const Node& element = splits_[split].elements->parse_element(part);
      add_occurrence(split, {field.key, &element, split + 1}, ++count, on_row);
    }
  } else if (tag != Tag::Null) {
    add_occurrence(split, {field.key, field.node, split + 1}, ++count, on_row);
  }
  if (count == 0 && splits_[split].options.keep_empty) fan_out(split + 1, on_row);
  leaves_ = before;
}

void Flattener::add_occurrence(std::size_t split, Leaf element, std::size_t position,
                               const OnRow& on_row) {
  const std::size_t shared = leaves_.size();
  const std::size_t shared_objects = objects_.size();
  const std::optional<Leaf> shared_repeat = repeated_;
  if (splits_[split].options.extract && element.node->token.tag == Tag::Object) {
    add_members(keys_.top(), *element.node, element.rank, false);
  } else {
    add_value(element, false);
  }
  Node number;
  if (splits_[split].position != nullptr) {
    number.written = position_text(position);
    number.token = {Tag::Integer, number.written};
    leaves_.push_back({splits_[split].position, &number, splits_.size() + 1 + split});
  }
  fan_out(split + 1, on_row);
  leaves_.resize(shared);
  objects_.resize(shared_objects);
  repeated_ = shared_repeat;
}

}  // namespace headrace::json

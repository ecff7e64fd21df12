#include "format/xml/leaves.h"

#include <algorithm>

namespace headrace::xml {

Flattener::Flattener(const Records& records, const json::Layout& layout, json::Keys& keys,
                     TextArena& arena)
    : records_(records), keys_(keys), arena_(arena) {
  splits_.reserve(layout.request.options.split_to_rows.size());
  for (const SplitToRows& split : layout.request.options.split_to_rows)
    splits_.push_back({split, keys.named(json::flattened_name(split.field.text))});
}

void Flattener::for_each_row(const Records::Start& record, const OnRow& on_row) {
  names_ = records_.names.view().data() + record.name;
  texts_ = records_.texts.view().data() + record.text;
  leaves_.clear();
  for (Split& split : splits_) split.occurrences.clear();
  const Node& element = records_.nodes[record.node];
  if (element.has_own_text) add_value(element, keys_.member(keys_.top(), kOwnText), 0);
  add_parts(element, keys_.top(), 0, false);
  fan_out(0, on_row);
}

/// Without the white space at an end, if that breaks the line and so only lays out the file.
Text Flattener::text_of(const Node& node) const {
  if (node.text.size == 0) return kEmptyText;
  Text text((node.is_attribute ? names_ : texts_) + node.text.at, node.text.size);
  if (node.is_attribute || node.keeps_space) return text;
  const std::size_t front = std::min(text.find_first_not_of(kSpace), text.size());
  if (text.substr(0, front).contains('\n')) text.remove_prefix(front);
  const std::size_t back = text.find_last_not_of(kSpace) + 1;
  return text.substr(back).contains('\n') ? text.substr(0, back) : text;
}

/// The elements in mixed content are a part of its text, and so are not undeclared.
void Flattener::add_parts(const Node& element, json::Key& key, std::size_t rank,
                          bool declared_only) {
  for (const Node* part = &element + 1; part != &element + element.extent; part += part->extent) {
    json::Key& own = keys_.member(key, name_of(*part));
    if (own.name->rule.split_to_rows && rank == 0) {
      const auto is_its = [&](const Split& split) { return &split.field == own.name; };
      std::ranges::find_if(splits_, is_its)->occurrences.emplace_back(part, &own);
      continue;
    }
    const bool is_in_text = declared_only || (element.has_own_text && !part->is_attribute);
    if (!is_in_text || own.name->rule.cell) add_value(*part, own, rank);
    add_parts(*part, own, rank, is_in_text);
  }
}

void Flattener::add_value(const Node& node, json::Key& key, std::size_t rank) {
  const json::NameRule& rule = key.name->rule;
  const Text text = node.has_children && !node.has_own_text ? kEmptyText : text_of(node);
  if (node.is_attribute || (!text.empty() && !node.is_nil)) {
    leaves_.push_back({&key, text, Leaf::Form::Text, rank});
  } else if (node.extent == 1 || rule.cell) {
    const bool hides_values = node.has_children && !rule.is_prefix;
    leaves_.push_back(
        {&key, kEmptyText, hides_values ? Leaf::Form::Container : Leaf::Form::Empty, rank});
  }
}

/// Leaves `leaves_` as it found them.
void Flattener::fan_out(std::size_t split, const OnRow& on_row) {
  if (split == splits_.size()) {
    row_ = leaves_;
    return on_row(row_);
  }
  const auto& [options, field, occurrences] = splits_[split];
  if (occurrences.empty() && options.keep_empty) fan_out(split + 1, on_row);
  const std::size_t shared = leaves_.size();
  for (std::size_t position = 1; const auto& [node, key] : occurrences) {
    const Text last_name = field.text.substr(field.text.rfind('.') + 1);
    if (node->has_own_text || node->is_attribute)
      add_value(*node, options.extract ? keys_.member(keys_.top(), last_name) : *key, split + 1);
    add_parts(*node, options.extract ? keys_.top() : *key, split + 1, false);
    if (!options.position_column.empty()) {
      leaves_.push_back({&keys_.member(keys_.top(), options.position_column),
                         arena_.copy(std::to_string(position++)), Leaf::Form::Text,
                         splits_.size() + 1 + split});
    }
    fan_out(split + 1, on_row);
    leaves_.resize(shared);
  }
}

}  // namespace headrace::xml

#include "format/json/keys.h"

namespace headrace::json {

Key& Keys::member(Key& parent, std::string_view text) {
  Key*& key = parent.members[text];
  if (key == nullptr) {
    key = &keys_.emplace_back();
    key->name = &named(parent.name == nullptr ? std::string(text)
                                              : formatted("{}.{}", parent.name->text, text));
  }
  return *key;
}

FlatName& Keys::named(std::string text) {
  const auto [entry, is_new] = names_.try_emplace(std::move(text));
  if (is_new) {
    entry->second.text = entry->first;
    const auto rule = layout_.rules.find(entry->first);
    if (rule != layout_.rules.end()) entry->second.rule = rule->second;
  }
  return entry->second;
}

}  // namespace headrace::json

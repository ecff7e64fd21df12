#include "format/json/keys.h"

#include "format/adaptation.h"
#include "format/key_paths.h"

namespace headrace::json {

Key& Keys::member(Key& parent, std::string_view text) {
  Key*& key = parent.members[text];
  if (key != nullptr) return *key;
  const auto below = [](const Key& above, std::string_view name) {
    return above.name == nullptr ? std::string(name) : formatted("{}.{}", above.name->text, name);
  };
  key = &keys_.emplace_back();
  key->is_nested = parent.name != nullptr;
  key->path = (key->is_nested ? parent.path + '.' : "") + path_of_key(text);
  key->name = &named(below(parent.as_written != nullptr ? *parent.as_written : parent, text));
  if (layout_.rules.contains(key->name->text)) return *key;

  const auto declared = layout_.by_loose_name.find(loose_name(below(parent, trimmed(text))));
  if (declared != layout_.by_loose_name.end() && !declared->second.empty()) {
    key->as_written = &keys_.emplace_back(*key);
    key->name = &named(declared->second);
    has_loose_keys_ = true;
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

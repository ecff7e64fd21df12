#include "config/yaml.h"

namespace headrace::config {

bool is_null_word(std::string_view text) {
  return text == "null" || text == "Null" || text == "NULL" || text == "~";
}

const Yaml::Entry* Yaml::find(std::string_view key) const {
  for (const Entry& entry : entries) {
    if (entry.key.text == key) return &entry;
  }
  return nullptr;
}

const Yaml& Yaml::operator[](std::string_view key) const {
  static const Yaml absent;
  const Entry* entry = find(key);
  return entry != nullptr ? entry->value : absent;
}

}  // namespace headrace::config

#include "format/partition_names.h"

#include <algorithm>
#include <charconv>

#include "base/paths.h"
#include "base/strings.h"
#include "column/decimal.h"
#include "column/print.h"

namespace headrace {
namespace {

constexpr std::string_view kNull = "__HIVE_DEFAULT_PARTITION__";

std::string escaped(std::string_view text, bool first_too) {
  constexpr std::string_view kSpecial = "\"#%'*/:=?\\\x7F{[]^";
  std::string name;
  for (const char byte : text) {
    const auto code = static_cast<unsigned char>(byte);
    if (code < ' ' || kSpecial.contains(byte) || (first_too && name.empty())) {
      name += formatted("%{:02X}", code);
    } else {
      name += byte;
    }
  }
  return name;
}

std::string unescaped(std::string_view name) {
  constexpr std::size_t kEscapeBytes = 3;
  std::string text;
  while (!name.empty()) {
    unsigned char code = 0;
    const char* const end = name.data() + std::min(kEscapeBytes, name.size());
    const bool is_escape = name.starts_with('%') && name.size() >= kEscapeBytes &&
                           std::from_chars(name.data() + 1, end, code, 16).ptr == end;
    text += is_escape ? static_cast<char>(code) : name.front();
    name.remove_prefix(is_escape ? kEscapeBytes : 1);
  }
  return text;
}

std::vector<std::string_view> parts_of(std::string_view path) {
  std::vector<std::string_view> parts;
  while (!path.empty()) {
    const std::string_view part = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(part.size() + 1, path.size()));
    if (!part.empty() && part != ".") parts.push_back(part);
  }
  return parts;
}

}  // namespace

std::string partition_folder(std::string_view key, const Value& value) {
  // Readers pass over hidden folders.
  const std::string start = escaped(key, !is_data_file(key)) + '=';
  if (value.is_null()) return start + std::string(kNull);
  const std::string text = to_text(
      value.kind() == Kind::Decimal ? Value(decimal::normalised(value.as<Decimal>())) : value);
  // Some readers take a bare NULL for null.
  return start + escaped(text, text == kNull || text == "NULL");
}

std::vector<FolderKey> folder_keys(std::string_view file, std::string_view root) {
  const std::vector<std::string_view> folders = parts_of(folder_of(file));
  std::vector<FolderKey> keys;
  for (std::size_t i = parts_of(root).size(); i < folders.size(); ++i) {
    const std::size_t sign = folders[i].find('=');
    if (sign == 0 || sign == std::string_view::npos) continue;
    const std::string_view value = folders[i].substr(sign + 1);
    keys.push_back({unescaped(folders[i].substr(0, sign)),
                    value == kNull ? std::nullopt : std::optional(unescaped(value))});
  }
  return keys;
}

}  // namespace headrace

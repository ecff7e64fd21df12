#include "format/partition_names.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <ranges>

#include "base/paths.h"
#include "base/strings.h"
#include "column/calendar.h"
#include "column/decimal.h"
#include "column/parse.h"
#include "column/print.h"
#include "format/file_format.h"
#include "format/narrowing.h"
#include "storage/regex.h"

namespace headrace {
namespace {

constexpr std::string_view kNull = "__HIVE_DEFAULT_PARTITION__";
/// DuckDB reads this as null too, and its older versions write it.
constexpr std::string_view kBareNull = "NULL";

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

std::vector<std::string_view> parts_of(std::string_view path) {
  std::vector<std::string_view> parts;
  for (const auto letters : std::views::split(path, '/')) {
    const std::string_view part(letters);
    if (!part.empty() && part != ".") parts.push_back(part);
  }
  return parts;
}

/// The text itself if it is no value of that type.
Value folder_value(const std::string& text, Type type) {
  const Kind kind = type.kind;
  if (kind == Kind::String) return Value(text);
  if (text.empty() && kind != Kind::Binary) return {};
  if (const auto value = parse_scalar(kind, text))
    return narrowed(*value, text, {.type = type}).value_or(*value);
  // pandas writes `1.0` for an int beside nulls, and a date with a time.
  if (const auto number = kind == Kind::Int ? parse_decimal(text) : std::nullopt) {
    return Value(*number);
  }
  const std::optional<Date> date = parse_date(text.substr(0, text.find_first_of(" T")));
  if (date && kind == Kind::Date && parse_date_time(text) == midnight(*date)) return Value(*date);
  return Value(text);
}

/// Such as `.csv` for `a.CSV.gz`.
std::string ending_of(std::string_view name) {
  const std::string_view ending = extension_of(name);
  return lower_case(ending.substr(0, ending.size() - compression_ending(name).size()));
}

/// The name of the format that has this ending, also if only other programs use it.
std::optional<std::string_view> format_of(const std::string& ending) {
  for (const FileFormat* format : all_formats()) {
    if (std::ranges::contains(format->extensions, ending, &Extension::ending)) return format->name;
  }
  if (ending == ".parq" || ending == ".pq") return "parquet";
  if (ending == ".orc" || ending == ".avro") return ending == ".orc" ? "orc" : "avro";
  return std::nullopt;
}

}  // namespace

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string uri;
  for (const char byte : text) {
    const auto code = static_cast<unsigned char>(byte);
    const bool is_plain = (code < 0x80 && std::isalnum(code) != 0) ||
                          std::string_view("-._~").contains(byte) || kept.contains(byte);
    uri += is_plain ? std::string(1, byte) : formatted("%{:02X}", code);
  }
  return uri;
}

std::string percent_decoded(std::string_view name) {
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

std::string partition_folder(std::string_view key, const Value& value) {
  // Readers pass over hidden folders.
  const std::string start = escaped(key, is_hidden_name(key)) + '=';
  if (value.is_null()) return start + std::string(kNull);
  const std::string text = to_text(
      value.kind() == Kind::Decimal ? Value(decimal::normalised(value.as<Decimal>())) : value);
  return start + escaped(text, text == kNull || text == kBareNull);
}

std::vector<FolderKey> folder_keys(std::string_view file, std::string_view root) {
  const std::vector<std::string_view> folders = parts_of(folder_of(file));
  std::vector<FolderKey> keys;
  for (std::size_t i = parts_of(root).size(); i < folders.size(); ++i) {
    const std::size_t sign = folders[i].find('=');
    if (sign == 0 || sign == std::string_view::npos) continue;
    const std::string_view value = folders[i].substr(sign + 1);
    const bool is_null = value == kNull || value == kBareNull;
    keys.push_back({percent_decoded(folders[i].substr(0, sign)),
                    is_null ? std::nullopt : std::optional(percent_decoded(value)),
                    value == kBareNull});
  }
  return keys;
}

std::string respelt(const FolderKey& folder, Type type) {
  return partition_folder(folder.key, folder.value ? folder_value(*folder.value, type) : Value());
}

bool has_writers_name(std::string_view name) {
  static const auto kHadoop =
      compile_regex(R"(part-([mr]-)?\d+([-.].*)?|\d{6}_\d+(_copy_\d+)?(\.gz|\.zst)?)");
  static const auto kOthers = compile_regex(R"((data(_\d+)?(-\d+)?|\d+|[0-9a-f-]{32,})\..*)");
  return kHadoop->is_all_of(name) || (kOthers->is_all_of(name) && format_of(ending_of(name)));
}

bool is_data_name(std::string_view name, std::string_view own_name) {
  const std::string ending = ending_of(name);
  const std::string own = ending_of(own_name);
  if (const auto format = format_of(own); format ? format == format_of(ending) : ending == own) {
    return true;
  }
  return has_writers_name(name);
}

}  // namespace headrace

#include "dialect/fingerprint.h"

#include <algorithm>

#include "delta/ledger.h"
#include "dialect/text.h"
#include "plan/increment/increment.h"

namespace headrace::dialect {
namespace {

/// Of a Source's or a Sink's `config`.
constexpr std::string_view kKeysOfNoEffectOnRows[] = {
    "name",     "_notes",   "path",           "paths",
    "glob",     "regex",    "modified_after", "modified_before",
    "min_size", "max_size", "new_files_only", "min_rows",
    "uri",      "mode",     "split",          "on_schema_change"};

/// Each text follows its length, so that no two trees give the same.
void append_canonical(const Yaml& value, std::string& out) {
  const auto append = [&](std::string_view text) { out += formatted("{}:{}", text.size(), text); };
  if (value.is_scalar()) return append(value.text);
  out += '(';
  for (const Yaml& item : value.items) append_canonical(item, out);
  for (const auto& [key, inner] : value.entries) {
    if (!inner) continue;
    append(key.text);
    append_canonical(inner, out);
  }
  out += ')';
}

/// Sorts the keys that the dialect defines, and takes the layout out of code. The author's own
/// names keep their sequence, as that has a meaning for a Route's conditions.
void normalise(Yaml& value, std::string_view key) {
  if (value.is_scalar() && (key == "cxl" || key == "where"))
    value.text = cxl_without_layout(value.text);
  if (value.is_scalar() && key == "query") value.text = sql_without_layout(value.text);
  for (Yaml& item : value.items) normalise(item, key);
  for (Yaml::Entry& entry : value.entries) normalise(entry.value, entry.key.text);
  if (key != "conditions" && key != "set" && key != "overrides")
    std::ranges::sort(value.entries, {}, [](const Yaml::Entry& each) { return each.key.text; });
}

}  // namespace

std::uint64_t fingerprint_of(const Yaml& node, const Context& context) {
  const std::string& type = node["type"].text;
  Yaml config = node["config"];
  if (Yaml* const files = type == "source" ? find(config, "files") : nullptr) {
    std::erase_if(files->entries,
                  [](const Yaml::Entry& entry) { return !entry.key.text.starts_with("sort_"); });
  }
  if (type == "source" || type == "sink") {
    std::erase_if(config.entries, [&](const Yaml::Entry& entry) {
      if (entry.key.text == "files") return entry.value.entries.empty();
      // A Source excludes files, and its options say how they are read. A Sink's only compress.
      return std::ranges::contains(kKeysOfNoEffectOnRows, entry.key.text) ||
             entry.key.text == (type == "source" ? "exclude" : "options");
    });
  }
  if (Yaml* const schema = find(config, "schema");
      schema != nullptr && schema->is_scalar() && type != "composition") {
    if (const auto path = find_named_file(*schema, context)) *schema = parse_yaml(read_text(*path));
  }
  normalise(config, "config");
  std::string text = type;
  append_canonical(config, text);
  for (const std::string_view key : {"input", "inputs"}) text += '\n' + join(node[key].keys());
  if (type == "source") text += '\n' + join(context.date_formats);
  return delta::stable_hash(text);
}

}  // namespace headrace::dialect

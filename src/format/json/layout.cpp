#include "format/json/layout.h"

#include <algorithm>

#include "format/key_paths.h"

namespace headrace::json {
namespace {

std::size_t most_fields(Type type) {
  std::size_t most = type.is_struct ? type.members().size() : 0;
  for (const Member& member : type.members()) most = std::max(most, most_fields(member.type));
  return most;
}

}  // namespace

Layout::Layout(const InputFile& file, const ReadRequest& read_request)
    : file_name(file.name),
      request(read_request),
      carries(request.options.on_unmapped == OnUnmapped::Carry &&
              (request.extras || request.checks_all)) {
  const auto rule_for = [this](std::string_view declared) -> NameRule& {
    const std::string name = flattened_name(declared);
    for (std::size_t at = 0; at < name.size(); ++at) {
      if (name[at] == '.') rules[name.substr(0, at)].is_prefix = true;
    }
    return rules[name];
  };
  for (const ColumnSpec& column : request.options.columns) {
    NameRule& rule = rule_for(column.name_in_file());
    if (!rule.cell) rule.cell = width++;
    rule.multiple |= column.multiple;
    rule.takes_objects |= column.type.kind == Kind::Map || column.type.kind == Kind::Any;
    const bool is_declared_nested = column.type.has_members() && !column.inferred;
    const std::size_t index = cell_of_column.size();
    rule.builds_parts |=
        column.multiple || is_declared_nested ||
        (is_boxed(column.type.kind) && index < request.built.size() && request.built[index]);
    if (is_declared_nested) widest_struct = std::max(widest_struct, most_fields(column.type));
    cell_of_column.push_back(*rule.cell);
  }
  for (const std::string& key : request.folder_keys) {
    NameRule& rule = rule_for(key);
    if (!rule.cell) rule.cell = width++;
    cell_of_column.push_back(*rule.cell);
  }
  for (const SplitToRows& split : request.options.split_to_rows) {
    rule_for(split.field.text).split_to_rows = true;
  }
  for (const auto& [name, rule] : rules) {
    const auto [entry, is_new] = by_loose_name.emplace(loose_name(name), name);
    if (!is_new) entry->second.clear();
  }
}

Diagnostic Layout::undeclared(const FlatName& name, std::string_view what, std::int64_t row) const {
  return error(formatted("has {} `{}` in row {} that the schema does not declare", what,
                         printable(name.text), Diagnostic::kRow))
      .on_row(row)
      .help("declare it, or set `on_unmapped: {mode: drop}` in place of `reject`");
}

void Keys::report_declared() const {
  const ReadRequest& request = layout_.request;
  for (std::size_t i = 0; request.on_key_found && i < request.options.columns.size(); ++i) {
    if (names_.contains(flattened_name(request.options.columns[i].name_in_file())))
      request.on_key_found(i);
  }
}

std::string flattened_name(std::string_view declared) { return join(keys_of(declared), "."); }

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

  // With the copies in the row's undeclared columns, and in a Sink.
  constexpr std::size_t kBytesPerKey = 800;
  constexpr std::size_t kCopiesOfName = 10;
  const std::size_t bytes = kBytesPerKey + (kCopiesOfName * key->path.size());
  bytes_ += bytes;
  budget_.spend(bytes);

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

// Which format a Source or a Sink has, and the keys that belong to it.
#include <algorithm>
#include <cctype>

#include "base/paths.h"
#include "dialect/readers.h"

namespace headrace::dialect {
namespace {

std::optional<FormatChoice> format_shown(std::string name, bool is_regex) {
  if (name == "-") return FormatChoice{&default_format()};
  name = lower_case(name);
  if (name.ends_with('/')) name.pop_back();
  if (is_regex && name.ends_with('$')) name.pop_back();
  if (is_regex) std::erase(name, '\\');
  name.resize(name.size() - compression_ending(name).size());
  for (const FileFormat* format : all_formats()) {
    for (const Extension& extension : format->extensions) {
      if (name.ends_with(extension.ending)) return FormatChoice{format, extension};
    }
  }
  return std::nullopt;
}

/// Refuses the keys that only other formats have, and reads those of the chosen one.
template <class Options>
void read_format_keys(const Yaml& config, const FormatChoice& choice,
                      std::span<const OptionKey<Options>> FormatTraits::* table, Options& options) {
  const auto block_of = [&](const OptionKey<Options>& key) -> const Yaml& {
    return key.level == KeyLevel::Options ? config["options"] : config;
  };
  const auto own = choice.format->*table;
  for (const FileFormat* other : all_formats()) {
    for (const OptionKey<Options>& key : other->*table) {
      const Yaml& value = block_of(key)[key.name];
      const bool says_nothing = value.form == Yaml::Form::List && value.items.empty();
      if (says_nothing || std::ranges::contains(own, key.name, &OptionKey<Options>::name)) continue;
      refuse_for_format(block_of(key), key.name, *choice.format, key.code);
    }
  }
  for (const OptionKey<Options>& key : own) {
    if (key.member.read == nullptr) continue;
    if (block_of(key)[key.name]) {
      key.member.read(*block_of(key).find(key.name), key.shape, options);
    } else if (key.name == choice.extension.key) {
      const Yaml implied{.form = Yaml::Form::Scalar, .text = std::string(choice.extension.value)};
      key.member.read({{std::string(key.name)}, implied}, key.shape, options);
    }
  }
}

}  // namespace

FormatChoice read_format(const Yaml& config, const Name& path) {
  const std::optional<FormatChoice> shown =
      format_shown(path.text, static_cast<bool>(config["regex"]));
  if (const Yaml& type = config["type"])
    return {format_named(type.text), {shown ? shown->extension.ending : ""}};
  if (shown) return *shown;
  std::vector<std::string> types;
  for (const FileFormat* format : all_formats())
    types.push_back(formatted("`type: {}`", format->name));
  Diagnostic::error("E448", formatted("the name `{}` does not show a format", printable(path.text)))
      .at(path.span)
      .help(formatted("add {} beside it", listed(types, "or")))
      .raise();
}

ReadOptions read_source_options(const Yaml& config, const FormatChoice& choice,
                                std::vector<ColumnSpec> columns) {
  ReadOptions options{.format = *choice.format, .columns = std::move(columns)};
  if (choice.format->source_keys.empty()) refuse_for_format(config, "options", *choice.format);
  read_format_keys(config, choice, &FormatTraits::source_keys, options);
  choice.format->finish_source(config, choice.extension.ending, options);
  return options;
}

WriteOptions read_sink_options(const Yaml& config, const FormatChoice& choice) {
  WriteOptions options{*choice.format};
  read_format_keys(config, choice, &FormatTraits::sink_keys, options);
  choice.format->finish_sink(config, choice.extension.ending, options);
  return options;
}

void refuse_for_format(const Yaml& block, std::string_view key, const FileFormat& format,
                       std::string_view code) {
  refuse_key(block, key, formatted("has no meaning for {}", format.a_file),
             "remove it, or change the `type`", code);
}

}  // namespace headrace::dialect

#include "format/xml/format.h"

#include <utf8proc.h>

#include <ranges>

#include "base/paths.h"
#include "format/adaptation.h"
#include "format/encoding.h"
#include "format/xml/parser.h"

namespace headrace::xml {
namespace {

using namespace config;

std::vector<std::string> read_record_path(const Yaml::Entry& entry) {
  const std::string& path = entry.value.text;
  auto names = std::ranges::to<std::vector<std::string>>(std::views::split(path, '/'));
  if (!names.empty() && std::ranges::all_of(names, is_name) && !path.contains("::")) return names;
  Diagnostic error =
      Diagnostic::error("E363", formatted("`{}` is not a path of elements", printable(path)));
  std::erase(names, "");
  const bool is_near = !names.empty() && std::ranges::all_of(names, is_name) &&
                       !path.contains("//") && !path.contains("::");
  error.at(entry.value.span)
      .help(is_near ? formatted("write `{}`", join(names, "/"))
                    : "name each element from the document's own down to a row's, as in "
                      "`catalog/product`; it is not XPath")
      .raise();
}

std::string read_element_name(const Yaml& name) {
  if (!name || is_name(name.text)) return name.text;
  Diagnostic::error("E443",
                    formatted("`{}` cannot be the name of an element", printable(name.text)))
      .at(name.span)
      .help("start with a letter or `_`, and go on with letters, digits, `_`, `-` and `.`")
      .raise();
}

std::string read_element(const Yaml::Entry& entry) { return read_element_name(entry.value); }

std::vector<Repetition> read_repetitions(const Yaml::Entry& entry) {
  check_distinct(read_names(entry.value), "join_values", "E362");
  std::vector<Repetition> all;
  all.reserve(entry.value.items.size());
  for (const Yaml& item : entry.value.items)
    all.emplace_back(field_of(item).name(), read_element_name(item["repeat_as"]),
                     read_element_name(item["wrap_in"]));
  return all;
}

/// The path as `init` prints it.
Value show_record_path(const ReadOptions& options, const Shape& /*shape*/) {
  return Value(join(options.record_path, "/"));
}

constexpr Extension kExtensions[] = {{".xml"}};

constexpr std::string_view kPrefixDescription =
    "what the name of an attribute starts with, by default `@`";

constexpr SourceKey kSourceKeys[] = {
    {"record_path",
     kText,
     kRecordPathDescription,
     {OptionMember<ReadOptions>(Into<&ReadOptions::record_path, read_record_path>()).read,
      show_record_path}},
    {"attribute_prefix", kText, kPrefixDescription, Into<&SourceOptions::attribute_prefix>()},
    {"namespace_handling", kChoice<"strip qualify">, "drop or keep the prefixes of names",
     Into<&SourceOptions::keeps_prefixes>()},
    kMaxIndexBytesKey,
    kNullValuesKey,
    kDecimalSeparatorKey,
    kThousandsSeparatorKey,
    kEncodingKey,
    kSplitValuesKey,
    kSplitToRowsKey,
};

constexpr SinkKey kSinkKeys[] = {
    {"root_element", kText, "the element around all rows, by default `Root`",
     Into<&SinkOptions::root_element, read_element>()},
    {"record_element", kText, "the element of each row, by default `Record`",
     Into<&SinkOptions::record_element, read_element>()},
    {"attribute_prefix", kText, kPrefixDescription, Into<&SinkOptions::attribute_prefix>()},
    {"preserve_nulls", kFlag, "write a null instead of leaving it out",
     Into<&SinkOptions::preserve_nulls>(), KeyLevel::Config},
    {"join_values", kJoinValues, "how an array is written",
     Into<&SinkOptions::join_values, read_repetitions>(), KeyLevel::Config, "E362"},
    kUnusedIncludeHeaderKey,
};

using CodeRange = std::pair<std::int32_t, std::int32_t>;
constexpr CodeRange kNameStarts[] = {
    {':', ':'},       {'A', 'Z'},       {'_', '_'},       {'a', 'z'},
    {0xC0, 0xD6},     {0xD8, 0xF6},     {0xF8, 0x2FF},    {0x370, 0x37D},
    {0x37F, 0x1FFF},  {0x200C, 0x200D}, {0x2070, 0x218F}, {0x2C00, 0x2FEF},
    {0x3001, 0xD7FF}, {0xF900, 0xFDCF}, {0xFDF0, 0xFFFD}, {0x10000, 0xEFFFF}};
constexpr CodeRange kLaterInNames[] = {
    {'-', '.'}, {'0', '9'}, {0xB7, 0xB7}, {0x300, 0x36F}, {0x203F, 0x2040}};

}  // namespace

std::string declared_encoding(std::string_view start) {
  start.remove_prefix(std::min(start.find_first_not_of(kSpace), start.size()));
  if (!start.starts_with("<?xml")) return {};
  start = start.substr(0, start.find("?>"));
  const std::size_t quote = start.find_first_of("\"'", start.find("encoding"));
  if (quote == std::string_view::npos) return {};
  return std::string(start.substr(quote + 1, start.find(start[quote], quote + 1) - quote - 1));
}

bool is_name(std::string_view name) {
  for (std::size_t at = 0; at < name.size();) {
    std::int32_t code = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(name.data()) + at,
                                       static_cast<utf8proc_ssize_t>(name.size() - at), &code);
    const auto has_code = [code](CodeRange range) {
      return code >= range.first && code <= range.second;
    };
    if (!std::ranges::any_of(kNameStarts, has_code) &&
        (at == 0 || !std::ranges::any_of(kLaterInNames, has_code)))
      return false;
    at += static_cast<std::size_t>(size);
  }
  return !name.empty();
}

XmlFormat::XmlFormat()
    : TextFormat({.name = "xml",
                  .title = "XML",
                  .a_file = "an XML file",
                  .extensions = kExtensions,
                  .source_keys = kSourceKeys,
                  .sink_keys = kSinkKeys,
                  .has_keyed_rows = true,
                  .is_text = true,
                  .has_untyped_cells = true}) {}

void XmlFormat::finish_source(const Yaml& config, std::string_view /*ending*/,
                              ReadOptions& options) const {
  settle_split_values(options);
  check_thousands_separator(config["options"]["thousands_separator"], options.point());
  for (const SplitToRows& outer : options.split_to_rows) {
    for (const SplitToRows& inner : options.split_to_rows) {
      if (!inner.field.text.starts_with(outer.field.text + '.')) continue;
      raise_bad_split(
          inner.field,
          formatted("lies inside `{}`, which is split too", printable(outer.field.text)),
          "split one, and declare the values of the other `multiple`");
    }
  }
}

std::unique_ptr<ByteSource> XmlFormat::text_of(std::unique_ptr<ByteSource> bytes,
                                               const ReadOptions& options,
                                               const InputFile& file) const {
  std::string encoding = options.encoding;
  if (encoding.empty()) {
    encoding = declared_encoding(bytes->peek(kFirstLook));
    if (!encoding.empty() && !is_known_encoding(encoding)) {
      file_error(file.name,
                 formatted("declares the encoding `{}`, which is not known", printable(encoding)))
          .help(std::string(kEncodingHelp))
          .raise();
    }
    // The declaration was read a byte at a time, so this claim is false. .NET often makes it.
    if (leaves_byte_order_open(encoding)) encoding.clear();
  }
  return decoded(std::move(bytes), encoding, file.name);
}

/// A CSV header may start with `<` too, as in `<TICKER>,<DATE>`.
bool XmlFormat::recognises(std::string_view start, std::string_view file) const {
  start.remove_prefix(std::min(start.find_first_not_of(kSpace), start.size()));
  return start.starts_with("<?xml") ||
         (start.starts_with('<') && (start.contains("</") || start.contains("/>") ||
                                     lower_case(extension_of(file)).starts_with(".xml")));
}

std::vector<Name*> XmlFormat::column_names(WriteOptions& options) const {
  std::vector<Name*> names;
  for (Repetition& each : options.format.edit<SinkOptions>().join_values)
    names.push_back(&each.field);
  return names;
}

const XmlFormat& format() {
  static const XmlFormat kFormat;
  return kFormat;
}

}  // namespace headrace::xml

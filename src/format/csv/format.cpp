#include "format/csv/format.h"

#include "format/csv/writer.h"

namespace headrace::csv {
namespace {

using namespace config;

char read_quote(const Yaml::Entry& entry) {
  return entry.value.text == "none" ? kNoQuote : read_character(entry);
}

char read_delimiter(const Yaml::Entry& entry) {
  const std::string& text = entry.value.text;
  // `read_character` says how to write a tab.
  const bool is_long = text.size() > 1 && text != "\\t" && text != "tab" &&
                       text.find_first_of("\r\n") == std::string::npos;
  return is_long ? kStandIn : read_character(entry);
}

std::vector<JoinValues> read_join_values(const Yaml::Entry& entry) {
  using OnConflict = JoinValues::OnConflict;
  std::vector<JoinValues> joins;
  joins.reserve(entry.value.items.size());
  for (const Yaml& item : entry.value.items) {
    for (const std::string_view key : {"repeat_as", "wrap_in"}) {
      if (!item[key]) continue;
      Diagnostic::error("E362", formatted("`{}` has no meaning for a CSV file", key))
          .at(item.find(key)->key.span)
          .help("remove it, or write XML")
          .raise();
    }
    joins.emplace_back(
        field_of(item).name(), read_text_or(item["delimiter"], ";"),
        read_word<OnConflict>(item["on_conflict"], {{"error", OnConflict::Error},
                                                    {"escape", OnConflict::Escape},
                                                    {"encode_json", OnConflict::EncodeJson}}),
        read_text_or(item["escape"], "\\"));
  }
  return joins;
}

constexpr Extension kExtensions[] = {{".csv"}, {".tsv"}};

constexpr SourceKey kSourceKeys[] = {
    {"delimiter", kText, "the text between cells",
     Into<&SourceOptions::delimiter, read_delimiter>()},
    {"quote_char", kText, "the character around a quoted cell, or `none`",
     Into<&SourceOptions::quote, read_quote>()},
    {"escape_char", kText, "the character that makes plain text of a quote or a delimiter",
     Into<&SourceOptions::escape>()},
    {"short_rows", kChoice<"error pad">, "fail a row with too few cells, or add empty ones",
     Into<&SourceOptions::pads_short_rows>()},
    kSkipRowsKey,
    kSkipFooterKey,
    kHasHeaderKey,
    {"comment", kText, "what a line to pass over starts with, such as `#`",
     Into<&SourceOptions::comment>()},
    kNullValuesKey,
    kDecimalSeparatorKey,
    kThousandsSeparatorKey,
    kEncodingKey,
    kSplitValuesKey,
};

constexpr SinkKey kSinkKeys[] = {
    {"delimiter", kText, "the character between cells", Into<&SinkOptions::delimiter>()},
    {"include_header", kFlag, "start with the columns' names", Into<&SinkOptions::include_header>(),
     KeyLevel::Config},
    {"escape_formulas", kFlag, "keep a spreadsheet from reading text as a formula",
     Into<&SinkOptions::escape_formulas>(), KeyLevel::Config},
    {"join_values", kJoinValues, "how an array is written",
     Into<&SinkOptions::join_values, read_join_values>(), KeyLevel::Config, "E362"},
    kUnusedPreserveNullsKey,
    kSinkEncodingKey,
    {"include_bom", kFlag, "start with a byte order mark", Into<&WriteOptions::include_bom>()},
    kLineSeparatorKey,
    {"quote_style", kChoice<"necessary always non_numeric never">, "which cells are quoted",
     Into<&SinkOptions::quote_style>()},
    {"null_value", kText, "what a null is written as, by default nothing",
     Into<&SinkOptions::null_value>()},
    {"decimal_separator", kDecimalSeparator, "the mark before a number's fraction",
     Into<&SinkOptions::decimal_separator>()},
    {"preset", kChoice<"none excel">, "`excel` sets what makes the file open well there",
     Into<&SinkOptions::is_for_excel>()},
};

void check_marks(const Yaml& written, const SourceOptions& options) {
  const auto is_in_delimiter = [&](char mark) {
    return mark == options.likely_delimiter() || options.long_delimiter.contains(mark);
  };
  if (options.escape && is_in_delimiter(*options.escape)) {
    Diagnostic::error("E505", "the delimiter and the escape character must differ")
        .at(written["escape_char"].span)
        .raise();
  }
  if (options.comment.find_first_of(std::string{options.quote, '\r', '\n'}) != std::string::npos) {
    Diagnostic::error("E443", "`comment` cannot hold the quote character or a line end")
        .at(written["comment"].span)
        .raise();
  }
  if (options.quote != kNoQuote && is_in_delimiter(options.quote)) {
    Diagnostic::error("E444", "the delimiter and the quote character must differ")
        .at(written[written["quote_char"] ? "quote_char" : "delimiter"].span)
        .raise();
  }
}

void check_sink_marks(const Yaml& written, const WriteOptions& options) {
  const SinkOptions& csv = own(options);
  const auto refuse = [&](std::string_view key, std::string message) {
    Diagnostic::error("E444", std::move(message)).at(written[key].span).raise();
  };
  if (options.line_separator == LineSeparator::None)
    refuse("line_separator", "the rows of a CSV file end in `lf` or `crlf`");
  if (csv.null_value.find_first_of(std::string{csv.delimiter, '"', '\r', '\n'}) !=
      std::string::npos)
    refuse("null_value", "`null_value` cannot hold the delimiter, a quote or a line end");
  if (csv.quote_style == QuoteStyle::Never && scalars_can_hold_delimiter(csv))
    refuse("quote_style", "numbers or dates can hold this `delimiter`, so cells may need quotes");
}

}  // namespace

CsvFormat::CsvFormat()
    : TextFormat({.name = "csv",
                  .title = "CSV",
                  .a_file = "a CSV file",
                  .extensions = kExtensions,
                  .source_keys = kSourceKeys,
                  .sink_keys = kSinkKeys,
                  .has_header = true,
                  .is_text = true,
                  .has_untyped_cells = true}) {}

void CsvFormat::finish_source(const Yaml& config, std::string_view ending,
                              ReadOptions& options) const {
  SourceOptions& csv = own(options);
  if (ending == ".tsv") csv.usual_delimiter = '\t';
  if (csv.delimiter == kStandIn) csv.long_delimiter = config["options"]["delimiter"].text;
  // A quote always escapes a quote.
  if (csv.escape == csv.quote) csv.escape.reset();
  settle_split_values(options);
  check_marks(config["options"], csv);
  check_thousands_separator(config["options"]["thousands_separator"], options.point());
  check_cells_are_split(options);
}

void CsvFormat::finish_sink(const Yaml& config, std::string_view ending,
                            WriteOptions& options) const {
  const Yaml& written = config["options"];
  auto& csv = options.format.edit<SinkOptions>();
  if (ending == ".tsv" && !written["delimiter"]) csv.delimiter = '\t';
  if (csv.is_for_excel) {
    if (!written["include_bom"]) options.include_bom = true;
    if (!written["line_separator"]) options.line_separator = LineSeparator::CrLf;
    if (!config["escape_formulas"]) csv.escape_formulas = true;
    if (!written["delimiter"] && csv.delimiter == csv.decimal_separator) csv.delimiter = ';';
  }
  settle_encoding(written, options);
  check_sink_marks(written, options);
}

bool CsvFormat::may_doubt_point(const ReadOptions& options,
                                std::optional<std::string_view> start) const {
  const bool has_only_commas = start && own(options).likely_delimiter() == ',' &&
                               start->find_first_of(";\t|") == std::string_view::npos;
  return own(options).delimiter != ',' && !has_only_commas && !options.decimal_separator &&
         options.thousands_separator.empty();
}

std::vector<Name*> CsvFormat::column_names(WriteOptions& options) const {
  std::vector<Name*> names;
  for (JoinValues& join : options.format.edit<SinkOptions>().join_values)
    names.push_back(&join.field);
  return names;
}

bool CsvFormat::can_reject_rows(const WriteRequest& request) const {
  for (std::size_t i = 0; i < request.names.size(); ++i) {
    const Kind kind = request.types[i].kind;
    const JoinValues& join = join_rule(own(request.options), request.names[i]);
    const bool holds_arrays = kind == Kind::Array || kind == Kind::Any;
    if (holds_arrays && join.on_conflict == JoinValues::OnConflict::Error) return true;
  }
  return request.extras_can_nest;
}

const CsvFormat& format() {
  static const CsvFormat kFormat;
  return kFormat;
}

}  // namespace headrace::csv

#include "format/json/column_reader.h"

#include <array>
#include <utility>

#include "base/strings.h"
#include "column/decimal.h"
#include "column/inferred_type.h"
#include "format/file_format.h"
#include "format/narrowing.h"

namespace headrace::json {
namespace {

/// Under a type that was inferred, no value changes its JSON type.
unsigned tags_of_own_type(Kind kind) {
  switch (kind) {
    case Kind::Bool: return bit(Tag::Bool);
    case Kind::Int: return bit(Tag::Integer);
    case Kind::Float: return bit(Tag::Fraction);
    case Kind::Decimal: return bit(Tag::Integer) | bit(Tag::Fraction);
    default: return bit(Tag::String);
  }
}

/// The values whose text a column of this type parses as it stands.
unsigned plain_tags(const ColumnParser& parser) {
  const ColumnSpec& spec = parser.spec();
  const Kind kind = spec.type.kind;
  // All values of XML come as strings.
  const FileFormat& format = *parser.options().format;
  if (spec.inferred && !(format.has_keyed_rows && format.has_untyped_cells))
    return tags_of_own_type(kind);
  if (kind == Kind::Bool || is_numeric(kind)) return bit(Tag::String) | tags_of_own_type(kind);
  if (kind == Kind::String)
    return bit(Tag::String) | bit(Tag::Bool) | bit(Tag::Integer) | bit(Tag::Fraction);
  // A format such as `%s` or `%Y%m%d` can read a number.
  return bit(Tag::String) | (spec.date_formats.empty() ? 0 : bit(Tag::Integer));
}

/// Whether it is an int that no float equals.
bool would_round(Text integer) {
  constexpr std::size_t kAlwaysExact = 15;
  const auto value = integer.size() > kAlwaysExact ? parse_int(integer) : std::nullopt;
  return value && !is_exact_float(*value);
}

std::optional<std::int64_t> exact_int(Text fraction) {
  const std::optional<Decimal> whole =
      parse_decimal(fraction).and_then([](Decimal value) { return decimal::with_scale(value, 0); });
  if (!whole || whole->coefficient() != static_cast<std::int64_t>(whole->coefficient())) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(whole->coefficient());
}

/// As an `array` or a `map` that may hold anything.
ColumnSpec as_boxed(ColumnSpec spec) {
  spec.type = without_members(spec.type);
  spec.inferred = false;
  return spec;
}

}  // namespace

/// Such a type describes the rows that were seen. A value of another shape is kept, boxed.
bool ColumnReader::is_inferred_nested() const {
  return spec_.inferred && !spec_.multiple && spec_.type.has_members() &&
         !parser_.options().format->has_untyped_cells && has_only_json_types(spec_.type);
}

bool ColumnReader::is_read_by_level() const {
  if (!spec_.multiple) return spec_.type.has_members();
  return !parser_.splits() && !spec_.default_text && !spec_.required;
}

Column ColumnReader::read(const TokenColumn& tokens, RowFailures& failures) const {
  if (is_inferred_nested()) {
    std::optional<Column> exact = read_exactly(tokens, spec_.type);
    if (exact && (exact->null_mask() == nullptr || parser_.empty_is_plain_null()))
      return *std::move(exact);
    const ColumnSpec boxed = as_boxed(spec_);
    return ColumnReader(parser_.with_spec(boxed)).read(tokens, failures);
  }
  if (is_read_by_level()) return read_nested(tokens, failures);
  if (is_boxed(spec_.column_type().kind))
    return parser_.with_element_type(read_boxed(tokens, failures, /*builds=*/true));
  return parser_.parse(texts(tokens, failures), failures);
}

void ColumnReader::check(const TokenColumn& tokens, RowFailures& failures) const {
  if (parser_.accepts_any_text()) {
    const bool takes_null = spec_.type.nullable || spec_.default_text;
    const unsigned fine = plain_tags(parser_) | (takes_null ? bit(Tag::Null) : 0);
    unsigned seen = 0;
    for (std::size_t row = 0; row < tokens.size; ++row) seen |= bit(tokens[row].tag);
    if (spec_.type.kind == Kind::Any || (seen & ~fine) == 0) return;
  }
  if (is_inferred_nested()) {
    const ColumnSpec boxed = as_boxed(spec_);
    ColumnReader(parser_.with_spec(boxed)).check(tokens, failures);
  } else if (is_read_by_level()) {
    read_nested(tokens, failures);
  } else if (is_boxed(spec_.column_type().kind)) {
    read_boxed(tokens, failures, /*builds=*/false);
  } else {
    parser_.check(texts(tokens, failures), failures);
  }
}

Column ColumnReader::texts(const TokenColumn& tokens, RowFailures& failures) const {
  Column cells = Column::allocate(Kind::String, tokens.size);
  cells.keep_alive(tokens.owner);
  const std::span<Text> out = cells.mutable_values<Text>();
  const unsigned plain = plain_tags(parser_);
  const Token* token = tokens.first;
  for (Row row = 0; row < out.size(); ++row, token += tokens.stride) {
    out[row] = token->text();
    if ((bit(token->tag) & plain) != 0) [[likely]]
      continue;
    if (token->tag == Tag::Null) {
      cells.mutable_null_mask()[row] = 1;
    } else if (Result<Text> text = text_for_parser(*token, cells.arena())) {
      out[row] = *text;
    } else {
      failures.add(parser_.failure(row, std::move(text.error()), token->text()));
      cells.set_null(row);
    }
  }
  return cells;
}

/// A number changes its kind only if it stays exactly the same, or its type is a narrow float.
ColumnReader::Result<Text> ColumnReader::text_for_parser(Token token, TextArena& arena) const {
  if (spec_.type.kind == Kind::Float && token.tag == Tag::Integer) {
    if (spec_.type.bits > 0 || !would_round(token.text())) return token.text();
    return std::unexpected(
        formatted("cannot read {} as float: it would have to be rounded", token.text()));
  }
  if (spec_.type.kind == Kind::Int && token.tag == Tag::Fraction) {
    if (const auto whole = exact_int(token.text())) return arena.copy(std::to_string(*whole));
  }
  if ((bit(token.tag) & plain_tags(parser_)) != 0) return token.text();
  return mismatch(token);
}

Column ColumnReader::read_boxed(const TokenColumn& tokens, RowFailures& failures,
                                bool builds) const {
  Column values = Column::allocate(spec_.column_type().kind, tokens.size);
  // Strings and nulls mean what they mean in any format: defaults and `split_values` apply.
  std::vector<Row> text_rows;
  std::vector<Token> text_tokens;
  const Tag unchecked = spec_.type.kind == Kind::Array ? Tag::Array : Tag::Object;
  for (Row row = 0; row < tokens.size; ++row) {
    const Token token = tokens[row];
    if (token.tag == Tag::Null || token.tag == Tag::String) {
      text_rows.push_back(row);
      text_tokens.push_back(token);
      continue;
    }
    if (!builds && !spec_.multiple && spec_.type.kind != Kind::Any && token.tag == unchecked)
      continue;
    Result<Value> value = spec_.multiple ? list(token) : single(token);
    if (!value) failures.add(parser_.failure(row, std::move(value.error()), token.text()));
    values.set(row, std::move(value).value_or(Value()));
  }

  RowFailures text_failures;
  const Column parsed =
      parser_.parse(texts({text_tokens.data(), 1, text_tokens.size(), tokens.owner}, text_failures),
                    text_failures);
  failures.add_selected(std::move(text_failures), text_rows);
  for (std::size_t i = 0; i < text_rows.size(); ++i) values.set(text_rows[i], parsed.value(i));
  return values;
}

ColumnReader::Result<Value> ColumnReader::list(Token token) const {
  if (token.tag != Tag::Array)
    return single(token).transform([](const Value& item) { return Value(Value::Array{item}); });
  Value::Array items;
  TextArena arena;
  PartReader reader(token, arena);
  for (Part element; reader.next(element);) {
    const bool splits = element.token.tag == Tag::String;
    Result<Value> item = splits ? parser_.parse_list(element.token.text()) : single(element.token);
    if (!item) return item;
    if (splits) {
      items.insert(items.end(), item->array().begin(), item->array().end());
    } else {
      items.push_back(*std::move(item));
    }
  }
  return Value(std::move(items));
}

ColumnReader::Result<Value> ColumnReader::single(Token token) const {
  const Kind kind = spec_.type.kind;
  if (token.tag == Tag::Null) {
    if (spec_.type.nullable || kind == Kind::Any || kind == Kind::Null) return Value();
    return std::unexpected(null_element());
  }
  if (kind == Kind::Any) {
    if (spec_.allowed.empty()) return to_value(token);
    return parser_.parse_value(token.text()).transform([&](const Value&) {
      return to_value(token);
    });
  }
  if (is_boxed(kind)) {
    if (token.tag != (kind == Kind::Array ? Tag::Array : Tag::Object)) return mismatch(token);
    return spec_.type.has_members() ? parser_.parse_value(token.text()) : to_value(token);
  }
  TextArena arena;
  return text_for_parser(token, arena).and_then([&](Text text) {
    return parser_.parse_value(text);
  });
}

std::string ColumnReader::null_element() const {
  return formatted("an element is null, and {} is not nullable", type_name(spec_.type));
}

std::unexpected<std::string> ColumnReader::mismatch(Token token) const {
  constexpr std::array<std::string_view, 7> kNames = {"null",   "bool",  "number", "number",
                                                      "string", "array", "object"};
  std::string why =
      formatted("cannot read the JSON {} {} as {}", kNames[std::to_underlying(token.tag)],
                printable(token.text()), printable(short_name(spec_.type)));
  if (token.tag == Tag::Array && !spec_.multiple && !is_member_)
    why += "; for a list, set `multiple: true`";
  return std::unexpected(std::move(why));
}

}  // namespace headrace::json

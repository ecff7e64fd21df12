#include "format/json/block.h"

#include <algorithm>
#include <array>
#include <expected>
#include <numeric>
#include <utility>

#include "base/strings.h"
#include "column/decimal.h"
#include "column/extras.h"
#include "format/column_parser.h"
#include "format/reader.h"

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
unsigned plain_tags(const ColumnSpec& spec) {
  const Kind kind = spec.type.kind;
  if (spec.inferred) return tags_of_own_type(kind);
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

/// Turns JSON values into a declared column. It decides which values a type admits, and leaves
/// their text to the `ColumnParser` that all text formats share.
class ColumnReader {
 public:
  ColumnReader(const ReadRequest& request, std::size_t column, TreeParser& nested)
      : spec_(request.options.columns[column]),
        parser_(request.options, column, &request.warn, request.conventions),
        nested_(nested) {}

  Column read(const TokenColumn& tokens, RowFailures& failures) {
    if (is_boxed(spec_.column_type().kind)) return read_boxed(tokens, failures);
    return parser_.parse(texts(tokens, failures), failures);
  }

  /// Fails the same rows.
  void check(const TokenColumn& tokens, RowFailures& failures) {
    if (parser_.accepts_any_text()) {
      const bool takes_null = spec_.type.nullable || spec_.default_text;
      const unsigned fine = plain_tags(spec_) | (takes_null ? bit(Tag::Null) : 0);
      unsigned seen = 0;
      for (std::size_t row = 0; row < tokens.size; ++row) seen |= bit(tokens[row].tag);
      if (spec_.type.kind == Kind::Any || (seen & ~fine) == 0) return;
    }
    if (is_boxed(spec_.column_type().kind)) {
      read_boxed(tokens, failures);
    } else {
      parser_.check(texts(tokens, failures), failures);
    }
  }

 private:
  template <class T>
  using Result = std::expected<T, std::string>;

  Column texts(const TokenColumn& tokens, RowFailures& failures) const {
    Column cells = Column::allocate(Kind::String, tokens.size);
    cells.keep_alive(tokens.owner);
    const std::span<Text> out = cells.mutable_values<Text>();
    const unsigned plain = plain_tags(spec_);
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

  /// A number changes its kind only if it stays exactly the same.
  Result<Text> text_for_parser(Token token, TextArena& arena) const {
    if (spec_.type.kind == Kind::Float && token.tag == Tag::Integer) {
      if (!would_round(token.text())) return token.text();
      return std::unexpected(
          formatted("cannot read {} as float: it would have to be rounded", token.text()));
    }
    if (spec_.type.kind == Kind::Int && token.tag == Tag::Fraction) {
      if (const auto whole = exact_int(token.text())) return arena.copy(std::to_string(*whole));
    }
    if ((bit(token.tag) & plain_tags(spec_)) != 0) return token.text();
    return mismatch(token);
  }

  Column read_boxed(const TokenColumn& tokens, RowFailures& failures) {
    Column values = Column::allocate(spec_.column_type().kind, tokens.size);
    // Strings and nulls mean what they mean in any format: defaults and `split_values` apply.
    std::vector<Row> text_rows;
    std::vector<Token> text_tokens;
    for (Row row = 0; row < tokens.size; ++row) {
      const Token token = tokens[row];
      if (token.tag == Tag::Null || token.tag == Tag::String) {
        text_rows.push_back(row);
        text_tokens.push_back(token);
        continue;
      }
      const Node scalar{token};
      const Node& node = token.is_nested() ? **nested_.parse(token.text()) : scalar;
      Result<Value> value = spec_.multiple ? list(node) : single(node);
      if (!value) failures.add(parser_.failure(row, std::move(value.error()), token.text()));
      values.set(row, std::move(value).value_or(Value()));
    }

    RowFailures text_failures;
    const Column parsed = parser_.parse(
        texts({text_tokens.data(), 1, text_tokens.size(), tokens.owner}, text_failures),
        text_failures);
    failures.add_selected(std::move(text_failures), text_rows);
    for (std::size_t i = 0; i < text_rows.size(); ++i) values.set(text_rows[i], parsed.value(i));
    return values;
  }

  Result<Value> list(const Node& node) const {
    Value::Array items;
    const Node::Iterator first =
        node.token.tag == Tag::Array ? node.begin() : Node::Iterator{&node};
    for (Node::Iterator element = first; element != node.end(); ++element) {
      const Token token = (*element).token;
      const bool splits = token.tag == Tag::String;
      Result<Value> item = splits ? parser_.parse_list(token.text()) : single(*element);
      if (!item) return item;
      if (splits) {
        items.insert(items.end(), item->array().begin(), item->array().end());
      } else {
        items.push_back(*std::move(item));
      }
    }
    return Value(std::move(items));
  }

  Result<Value> single(const Node& node) const {
    const Token token = node.token;
    const Kind kind = spec_.type.kind;
    if (token.tag == Tag::Null) {
      if (spec_.type.nullable || kind == Kind::Any || kind == Kind::Null) return Value();
      return std::unexpected(
          formatted("an element is null, and {} is not nullable", type_name(spec_.type)));
    }
    if (kind == Kind::Any) {
      if (spec_.allowed.empty()) return to_value(node);
      return parser_.parse_value(token.text()).transform([&](const Value&) {
        return to_value(node);
      });
    }
    if (is_boxed(kind)) {
      if (token.tag != (kind == Kind::Array ? Tag::Array : Tag::Object)) return mismatch(token);
      return to_value(node);
    }
    TextArena arena;
    return text_for_parser(token, arena).and_then([&](Text text) {
      return parser_.parse_value(text);
    });
  }

  std::unexpected<std::string> mismatch(Token token) const {
    constexpr std::array<std::string_view, 7> kNames = {"null",   "bool",  "number", "number",
                                                        "string", "array", "object"};
    std::string why =
        formatted("cannot read the JSON {} {} as {}", kNames[std::to_underlying(token.tag)],
                  printable(token.text()), kind_name(spec_.type.kind));
    if (token.tag == Tag::Array && !spec_.multiple) why += "; for a list, set `multiple: true`";
    return std::unexpected(std::move(why));
  }

  const ColumnSpec& spec_;
  ColumnParser parser_;
  TreeParser& nested_;
};

}  // namespace

Block::Block(const Layout& layout, std::shared_ptr<PieceText> text, TreeParser& nested,
             std::size_t capacity)
    : layout_(layout),
      text_(std::move(text)),
      nested_(nested),
      capacity_(capacity),
      tokens_(capacity * layout.width * sizeof(Token)),
      open_row_(tokens_.as<Token>()) {
  numbers_.reserve(capacity);
}

[[gnu::noinline]] void Block::put_extra(const Key& key, Token token) {
  start_extra(key.name->text, key.is_nested ? key.path : Text(), extras_);
  if (token.tag == Tag::String) {
    extras_.append(static_cast<char>(Kind::String));
    return encode_text(token.text(), extras_);
  }
  encode_value(token.is_nested() ? to_value(**nested_.parse(token.text())) : to_value(token),
               extras_);
}

void Block::fail_row(RowFailure failure) {
  failure.row = static_cast<Row>(size());
  failed_.push_back(std::move(failure));
}

void Block::clear() {
  open_row_ = tokens_.as<Token>();
  numbers_.clear();
  failed_.clear();
  extras_ends_.resize(1);
}

void Block::row_numbers(std::span<std::int64_t> numbers) const {
  std::ranges::copy(numbers_, numbers.begin());
}

void Block::check_rows(RowFailures& failures) {
  for (const RowFailure& failure : failed_) failures.add(failure);
}

TokenColumn Block::tokens(std::size_t column) const {
  return {tokens_.as<Token>() + layout_.cell_of_column[column], layout_.width, size(), text_};
}

Column Block::read(std::size_t column, RowFailures& failures) {
  return ColumnReader(layout_.request, column, nested_).read(tokens(column), failures);
}

Column Block::read_some(std::size_t column, Rows rows, RowFailures& failures) {
  if (!rows.empty()) return take(read(column, failures), rows);
  const ReadOptions& options = layout_.request.options;
  ColumnReader(layout_.request, column, nested_).check(tokens(column), failures);
  return Column::allocate(options.columns[column].column_type().kind, 0);
}

Column Block::read_extras(Rows rows) {
  Column packed = Column::allocate(Kind::String, rows.size());
  std::ranges::transform(rows, packed.mutable_values<Text>().begin(), [&](Row row) {
    if (!layout_.request.extras) return kEmptyText;
    const std::size_t begin = extras_ends_[row];
    return packed.arena().copy(extras_.view().substr(begin, extras_ends_[row + 1] - begin));
  });
  return packed;
}

Column Block::read_raw(std::size_t column, Rows rows) {
  const TokenColumn all = tokens(column);
  Column raw = Column::allocate(Kind::String, rows.size());
  raw.keep_alive(text_);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    raw.mutable_values<Text>()[i] = all[rows[i]].text();
    if (all[rows[i]].tag == Tag::Null) raw.set_null(i);
  }
  return raw;
}

std::optional<Column> Block::read_key(std::size_t key) {
  std::vector<Row> rows(size());
  std::iota(rows.begin(), rows.end(), Row{0});
  return read_raw(layout_.request.options.columns.size() + key, rows);
}

}  // namespace headrace::json

#include "format/column_parser.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/strings.h"
#include "column/decimal.h"
#include "column/parse.h"
#include "format/adaptation.h"
#include "format/date_spellings.h"
#include "format/encoding.h"
#include "format/infer/evidence.h"
#include "format/narrowing.h"
#include "format/number_spellings.h"
#include "format/short_cells.h"
#include "format/short_forms.h"

namespace headrace {
namespace {

template <class T>
constexpr bool kIsParsed = !std::is_same_v<T, Text> && !std::is_same_v<T, Value>;

template <class T>
bool assign(const std::optional<T>& parsed, T& value) {
  if (parsed) value = *parsed;
  return parsed.has_value();
}

bool is_text(Kind kind) { return kind == Kind::String || kind == Kind::Any; }

std::string example_of(Kind kind) {
  if (kind == Kind::Time) return "; write it as in `08:30:00`";
  if (kind == Kind::Duration) return "; write it as in `PT26H30M` or `26:30:00`";
  return kind == Kind::Uuid ? "; write 32 hex digits" : "; write two hex digits for each byte";
}

int precision_of(const ColumnSpec& spec) {
  const int of_type = spec.type.precision > 0 ? spec.type.precision : Decimal::kMaxDigits;
  return std::clamp(spec.precision.value_or(of_type), 0, Decimal::kMaxDigits);
}

/// The declared scale and precision, for the decimals that `short_form` reads.
class ShortDecimalRule {
 public:
  explicit ShortDecimalRule(const ColumnSpec& spec)
      : scale_(spec.type.scale), limit_(decimal::power_of_ten(precision_of(spec))) {}

  bool apply(Decimal& value) const {
    if (scale_ != Type::kUnknownScale) {
      const auto padding = static_cast<std::size_t>(scale_ - value.scale());
      if (padding >= short_form::kPowersOfTen.size()) return false;
      const auto digits = static_cast<std::int64_t>(value.coefficient());
      value = Decimal(Int128{digits} * short_form::kPowersOfTen[padding], scale_);
    }
    return value.coefficient() < limit_ && value.coefficient() > -limit_;
  }

 private:
  int scale_;
  Int128 limit_;
};

/// Reads short forms from `row` on, and returns the first row that is not one. `narrow_to` is
/// the column, if its type is narrow.
template <class T, bool kBuild>
[[gnu::noinline]] std::size_t read_short_forms(std::span<const Text> cells, std::size_t row,
                                               const ShortDecimalRule& rule, bool refuses_padding,
                                               const ColumnSpec* narrow_to, T* values) {
  for (; row < cells.size(); ++row) {
    T value{};
    if (!short_form::read(cells[row], value)) break;
    if (refuses_padding && is_zero_padded(cells[row])) break;
    if constexpr (std::is_same_v<T, double>) {
      if (cells[row].size() > kSafeDigits) break;
    }
    if constexpr (std::is_same_v<T, Decimal>) {
      if (!rule.apply(value)) break;
    }
    if (narrow_to != nullptr) [[unlikely]] {
      // A copy, so that `value` can stay in a register.
      T narrowed = value;
      if (!narrow(narrowed, cells[row], *narrow_to)) break;
      value = narrowed;
    }
    if constexpr (kBuild) values[row] = value;
  }
  return row;
}

}  // namespace

ColumnParser::ColumnParser(const ReadOptions& options, std::size_t column, const Warn* warn,
                           Conventions* conventions)
    : options_(&options),
      spec_(&options.columns[column]),
      column_(column),
      warn_(warn),
      conventions_(conventions) {
  for (const SplitValues& split : options.split_values) {
    if (split.field.text == spec_->name_in_file()) split_ = &split;
  }
}

ColumnParser ColumnParser::with_spec(const ColumnSpec& spec) const {
  ColumnParser other(*options_, column_, warn_, conventions_);
  other.spec_ = &spec;
  other.doubtful_file_ = doubtful_file_;
  return other;
}

void ColumnParser::set_file(const std::string& name, char delimiter) {
  // Semicolons part the cells where a comma is the decimal separator. An int has no fraction, so
  // `1.000` is in doubt unless commas part them.
  const Kind kind = spec_->type.kind;
  const bool is_likely =
      kind == Kind::Int ? delimiter != ',' : is_numeric(kind) && delimiter == ';';
  if (is_likely && options_->format->may_doubt_point(*options_, {})) doubtful_file_ = name;
}

bool ColumnParser::accepts_any_text() const {
  if (spec_->inferred) return false;
  return is_text(spec_->type.kind) && !spec_->multiple && !spec_->required &&
         spec_->allowed.empty();
}

/// Whether any value in a short form is right for the column.
bool ColumnParser::has_usual_spelling() const {
  const Kind kind = spec_->type.kind;
  const std::vector<DatePattern>& formats = spec_->date_formats;
  const bool iso_dates = formats.empty() || (kind == Kind::Date &&
                                             formats.front().text() == iso_date_pattern().text());
  const bool has_point = kind == Kind::Float || kind == Kind::Decimal;
  const auto is_value = [&](const std::string& text) {
    return parse_scalar(kind, text).has_value();
  };
  return kind != Kind::Time && kind != Kind::Duration && iso_dates && spec_->allowed.empty() &&
         (!has_point || (options_->point() == '.' && !is_point_open())) &&
         std::ranges::none_of(null_values(), is_value);
}

std::optional<Kind> ColumnParser::short_kind() const {
  const Kind kind = spec_->column_type().kind;
  return has_short_cells(kind) && !is_narrow(spec_->type) && has_usual_spelling()
             ? std::optional(kind)
             : std::nullopt;
}

bool ColumnParser::empty_is_plain_null() const {
  return empty_is_null() && !spec_->default_text && !spec_->required;
}

Column ColumnParser::parse(Column cells, RowFailures& failures) const {
  const Kind kind = spec_->column_type().kind;
  if (kind == Kind::String) return parse_strings(std::move(cells), failures);
  if (spec_->type.has_members() && !spec_->multiple) return parse_nested(cells, failures);
  Column values = Column::allocate(kind, cells.size());
  if (kind == Kind::Null || is_boxed(kind)) {
    for (Row row = 0; row < cells.size(); ++row) parse_boxed(cells, row, values, failures);
    return with_element_type(std::move(values));
  }
  if (holds_text(kind)) parse_bytes(cells, values, failures);
  visit_kind(kind, [&]<class T>(std::type_identity<T>) {
    if constexpr (kIsParsed<T>) parse_scalars<T, true>(cells, values, failures);
  });
  return values;
}

void ColumnParser::check(const Column& cells, RowFailures& failures) const {
  const Kind kind = spec_->column_type().kind;
  Column nothing;
  if (spec_->type.has_members() && !spec_->multiple) {
    parse_nested(cells, failures);
    return;
  }
  if (kind == Kind::Uuid || kind == Kind::Binary) return parse_bytes(cells, nothing, failures);
  if (kind == Kind::Null || is_boxed(kind)) {
    for (Row row = 0; row < cells.size(); ++row) parse_boxed(cells, row, nothing, failures);
    return;
  }
  visit_kind(kind, [&]<class T>(std::type_identity<T>) {
    if constexpr (!std::is_same_v<T, Value>) parse_scalars<T, false>(cells, nothing, failures);
  });
}

/// Tries the short forms, then the plain parsers. Only defaults and failures are boxed.
template <class T, bool kBuild>
void ColumnParser::parse_scalars(const Column& cells, Column& values, RowFailures& failures) const {
  const std::span<const Text> texts = cells.values<Text>();
  T* const out = values.mutable_values<T>().data();
  [[maybe_unused]] const ShortDecimalRule rule(*spec_);
  [[maybe_unused]] const bool usual_spelling = has_usual_spelling();
  [[maybe_unused]] const ColumnSpec* const narrow_to = is_narrow(spec_->type) ? spec_ : nullptr;
  const bool plain_nulls = empty_is_plain_null();
  std::uint8_t* nulls = nullptr;

  for (std::size_t row = 0; row < texts.size(); ++row) {
    if constexpr (kIsParsed<T>) {
      if (usual_spelling && !texts[row].empty()) {
        row = read_short_forms<T, kBuild>(texts, row, rule, refuses_padding(), narrow_to, out);
        if (row == texts.size()) break;
      }
    }
    T value{};
    const bool missing = texts[row].empty();
    if (missing && plain_nulls) {
      if constexpr (kBuild) {
        if (nulls == nullptr) nulls = values.mutable_null_mask();
        nulls[row] = 1;
        out[row] = value;
      }
    } else if (!missing && is_listed(texts[row]) && read_scalar(texts[row], value)) {
      if constexpr (kBuild) out[row] = value;
    } else {
      parse_boxed(cells, static_cast<Row>(row), values, failures);
    }
  }
}

Column ColumnParser::parse_strings(Column cells, RowFailures& failures) const {
  const bool nulls_fit = spec_->type.nullable || cells.null_mask() == nullptr;
  if (accepts_any_text() && !spec_->default_text && nulls_fit) return cells;
  for (Row row = 0; row < cells.size(); ++row) {
    const Text text = cells.values<Text>()[row];
    if (text.empty() || !is_listed(text)) parse_boxed(cells, row, cells, failures);
  }
  return cells;
}

/// Stores nothing if `values` has no rows.
void ColumnParser::parse_boxed(const Column& cells, Row row, Column& values,
                               RowFailures& failures) const {
  std::expected<Value, std::string> value = parse_cell(cells, row);
  if (!value) failures.add(failure(row, std::move(value.error()), cells.values<Text>()[row]));
  if (row < values.size()) values.set(row, std::move(value).value_or(Value()));
}

std::expected<Value, std::string> ColumnParser::parse_cell(const Column& cells, Row row) const {
  std::string_view text = cells.values<Text>()[row];
  const bool is_null = cells.is_null(row);
  const bool is_blank = !is_text(spec_->type.kind) && trimmed(text).empty();
  if (is_blank && !text.empty()) report(Adaptation::Spaces);
  if (is_null || is_blank) text = {};
  std::string respelt;
  if (text.empty() && spec_->default_text) {
    // A pipeline writes its numbers with a point, whatever the file does.
    text = respelt = *spec_->default_text;
    if (is_numeric(spec_->type.kind)) std::ranges::replace(respelt, '.', options_->point());
    // Nor do the file's conventions apply to it.
    const ColumnParser own = ColumnParser(*options_, column_, warn_).with_spec(*spec_);
    return spec_->multiple ? own.parse_list(text) : own.parse_value(text);
  } else if (text.empty() && spec_->required) {
    return std::unexpected("a value is required, and there is none");
  } else if (is_null) {
    const Type type = spec_->column_type();
    if (type.nullable || type.kind == Kind::Any || type.kind == Kind::Null) return Value();
    return std::unexpected(formatted("there is no value, and {} is not nullable", type_name(type)));
  }
  return spec_->multiple ? parse_list(text) : parse_value(text);
}

std::expected<Value, std::string> ColumnParser::parse_list(std::string_view text) const {
  const std::optional<CellParts> parts =
      split_ != nullptr ? split_cell(text, *split_) : CellParts{std::string(text)};
  if (!parts) {
    return std::unexpected(formatted("cannot read \"{}\" as a JSON array", printable(text)));
  }
  Value::Array items;
  for (const std::optional<std::string>& part : *parts) {
    if (!part && !spec_->type.nullable && spec_->type.kind != Kind::Any) {
      return std::unexpected(
          formatted("an element is null, and {} is not nullable", type_name(spec_->type)));
    }
    std::expected<Value, std::string> item = part ? parse_value(*part) : Value();
    if (!item) return item;
    items.push_back(std::move(*item));
  }
  return Value(std::move(items));
}

std::expected<Value, std::string> ColumnParser::parse_value(std::string_view text) const {
  const Kind kind = spec_->type.kind;
  if (text.empty() && empty_is_null()) return Value();
  if (spec_->type.has_members()) return parse_nested_value(text);
  std::optional<Value> value;
  if (is_text(kind)) {
    value.emplace(text);
  } else if (text.empty() && kind != Kind::Binary) {
    return std::unexpected(
        formatted("the value is empty, and {} is not nullable", short_name(spec_->type)));
  } else if (kind != Kind::Null) {
    value = read_value(text);
  }
  if (!value) return std::unexpected(why_not(text));
  if (!is_allowed(text, *value)) {
    return std::unexpected(
        formatted("\"{}\" is not one of {}", printable(text), printable(join(spec_->allowed))));
  }
  return std::move(*value);
}

std::optional<Value> ColumnParser::read_value(std::string_view text) const {
  const Kind kind = spec_->type.kind;
  return visit_kind(kind, [&]<class T>(std::type_identity<T>) -> std::optional<Value> {
    if constexpr (std::is_same_v<T, Text>) {
      if (const std::optional<std::string> bytes = read_bytes(text)) return Value(kind, *bytes);
    } else if constexpr (kIsParsed<T>) {
      if (T scalar{}; read_scalar(text, scalar)) return value_of(kind, scalar);
    }
    return std::nullopt;
  });
}

std::string ColumnParser::why_not(std::string_view text) const {
  const Kind kind = spec_->type.kind;
  std::string why = formatted("cannot read \"{}\" as {}", printable(text), short_name(spec_->type));
  if (is_null_value(text) ||
      (!spec_->null_values && std::ranges::contains(options_->null_values, text))) {
    return why + "; `null_values` apply only to unquoted cells of nullable columns";
  }
  const std::string_view loss =
      spec_->inferred ? infer::loss_under_inference(trimmed(text), kind, *options_) : "";
  if (!loss.empty() && (kind == Kind::Bool ? read_bool(trimmed(text)).has_value()
                                           : text.find_first_of("0123456789") <= 2)) {
    return formatted(
        "{}, the type that was inferred, without losing {}; declare the column `string`, or "
        "without `inferred`",
        why, loss);
  }
  if (is_narrow(spec_->type)) {
    ColumnSpec wide = *spec_;
    wide.type = {.kind = kind, .scale = spec_->type.scale};
    wide.precision.reset();
    if (with_spec(wide).read_value(text)) return formatted("{}: {}", why, range_of(spec_->type));
  }
  if (shares_layout(kind)) return why + example_of(kind);
  if (kind == Kind::Date || kind == Kind::DateTime) return why + date_hint(trimmed(text), *spec_);
  if (!is_numeric(kind)) return why;
  const std::optional<std::string> plain = plain_number(trimmed(text), *options_);
  const auto misfit = plain && kind == Kind::Decimal ? parse_decimal(*plain) : std::nullopt;
  if (misfit && !fit(*misfit)) return formatted("{}: {}", why, fit(*misfit).error());
  return why + number_hint(trimmed(text), kind, *options_);
}

/// Trims spaces and tries other spellings only if the text cannot be read as it is written.
template <class T>
bool ColumnParser::read_scalar(std::string_view text, T& value) const {
  if (is_point_open() && doubts_point_of(trimmed(text))) return false;
  if (spec_->inferred &&
      !infer::loss_under_inference(trimmed(text), spec_->type.kind, *options_).empty())
    return false;
  const bool has_marks = options_->point() != '.' || !options_->thousands_separator.empty();
  const auto fits = [&](std::string_view written) {
    return !is_narrow(spec_->type) || narrow(value, written, *spec_);
  };
  const auto read_plain = [&](std::string_view plain) {
    return convert(plain, value) && fits(plain);
  };
  const auto read = [&](std::string_view written) {
    if (!has_marks || !is_numeric(spec_->type.kind)) return read_plain(written);
    const std::optional<std::string> plain = plain_number(written, *options_);
    return plain && read_plain(*plain);
  };
  if (read(text)) return true;
  const std::string_view bare = trimmed(text);
  if (bare.size() == text.size() || !read(bare)) {
    if constexpr (std::is_same_v<T, Date> || std::is_same_v<T, DateTime>) {
      if (!read_other_spelling(bare, *spec_, order_for(bare), value) || !fits(bare)) return false;
      report(Adaptation::DateSpelling);
    } else {
      return false;
    }
  }
  if (bare.size() < text.size()) report(Adaptation::Spaces);
  return true;
}

void ColumnParser::report(Adaptation adaptation) const {
  const std::atomic_ref reported(reported_);
  const std::uint8_t bit = std::to_underlying(adaptation);
  if (warn_ == nullptr || (reported.load(std::memory_order_relaxed) & bit) != 0) return;
  reported |= bit;
  (*warn_)(Diagnostic::warning(
      "W425", adaptation == Adaptation::Spaces
                  ? "read numbers, dates and bools without the spaces around them"
                  : formatted("read dates in `{}` that are not spelt as usual", spec_->name.text)));
}

std::span<const std::string> ColumnParser::null_values() const {
  if (spec_->null_values) return *spec_->null_values;
  return spec_->type.nullable ? options_->null_values : std::span<const std::string>();
}

bool ColumnParser::is_null_value(std::string_view text) const {
  const std::span<const std::string> values = null_values();
  if (values.empty()) return false;
  return std::ranges::contains(values, text) ||
         (!is_text(spec_->type.kind) && std::ranges::contains(values, trimmed(text)));
}

template <class T>
bool ColumnParser::convert(std::string_view text, T& value) const {
  if constexpr (std::is_same_v<T, bool>) {
    return assign(read_bool(text), value);
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    if (spec_->type.kind == Kind::Int) return assign(read_int(text), value);
    return assign(spec_->type.kind == Kind::Time ? parse_time(text) : parse_duration(text), value);
  } else if constexpr (std::is_same_v<T, double>) {
    // A narrow float is rounded anyway.
    return assign(read_float(text), value) ||
           (spec_->type.bits > 0 && assign(parse_float(text), value));
  } else if constexpr (std::is_same_v<T, Date> || std::is_same_v<T, DateTime>) {
    return read_as_declared(text, *spec_, order_for(text), value);
  } else if constexpr (std::is_same_v<T, Decimal>) {
    if (!assign(parse_decimal(text), value)) return false;
    const std::expected<Decimal, std::string> fitted = fit(value);
    if (fitted) value = *fitted;
    return fitted.has_value();
  } else {
    value = text;
    return true;
  }
}

std::expected<Decimal, std::string> ColumnParser::fit(Decimal value) const {
  const int scale = spec_->type.scale == Type::kUnknownScale ? value.scale() : spec_->type.scale;
  const int precision = precision_of(*spec_);
  if (value.scale() > scale && decimal::normalised(value).scale() > scale) {
    return std::unexpected(formatted("it would have to be rounded to the scale of {}", scale));
  }
  if (const auto scaled = decimal::with_digits(value, precision, scale)) return *scaled;
  return std::unexpected(formatted("it has more digits than the precision of {}", precision));
}

bool ColumnParser::is_listed(std::string_view text) const {
  return spec_->allowed.empty() || std::ranges::contains(spec_->allowed, text);
}

bool ColumnParser::is_allowed(std::string_view text, const Value& value) const {
  // 1.50 is the same number as 1.5.
  return is_listed(text) || equals_a_choice(value, *spec_);
}

bool ColumnParser::empty_is_null() const {
  const Kind kind = spec_->type.kind;
  return kind == Kind::Null || (spec_->type.nullable && !is_text(kind) && kind != Kind::Binary);
}

RowFailure ColumnParser::failure(Row row, std::string why, std::string_view text) const {
  std::string doubt;
  for (const std::string& value : values_in(text)) {
    if (doubt.empty()) doubt = doubt_about(value);
  }
  const std::string_view category = doubt.empty() ? std::string_view() : kTwoReadings;
  return {.row = row,
          .message = doubt.empty() ? std::move(why) : std::move(doubt),
          .field = spec_->name.text,
          .value = with_bad_bytes_escaped(text),
          .span = spec_->name.span,
          .category = category};
}

}  // namespace headrace

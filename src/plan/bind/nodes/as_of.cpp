#include "plan/bind/nodes/as_of.h"

#include <algorithm>

#include "base/strings.h"
#include "column/calendar.h"
#include "column/parse.h"
#include "column/print.h"
#include "column/time_span.h"
#include "column/type_spelling.h"
#include "cxl/operators.h"

namespace headrace {
namespace {

bool is_temporal(Kind kind) { return kind == Kind::Date || is_time_or_span(kind); }

bool has_distance(Kind kind) { return is_temporal(kind) || is_numeric(kind); }

/// The nanoseconds of such as "1d12h". Months have no one length, so they give none.
std::optional<std::int64_t> nanos_of_span(std::string_view text) {
  const std::optional<TimeSpan> span = parse_time_span(text);
  if (!span || span->months != 0) return std::nullopt;
  const Int128 nanos = (Int128{span->days} * kSecondsPerDay * kNanosPerSecond) + span->nanos;
  if (nanos != static_cast<std::int64_t>(nanos)) return std::nullopt;
  return static_cast<std::int64_t>(nanos);
}

/// Ints differ by whole numbers, so a fraction adds nothing.
std::optional<Value> parse_distance(Kind kind, std::string_view text) {
  const bool has_fraction = kind == Kind::Int && !text.starts_with('-') && !text.contains('e') &&
                            !text.contains('E') && parse_scalar(Kind::Decimal, text).has_value();
  return parse_scalar(kind, has_fraction ? text.substr(0, text.find('.')) : text);
}

Value read_tolerance(const Name& written, Kind kind) {
  std::optional<Value> distance;
  if (is_temporal(kind)) {
    std::optional<std::int64_t> nanos = nanos_of_span(written.text);
    if (!nanos) nanos = parse_duration(written.text);
    if (!nanos && (kind == Kind::Date || written.text == "0"))
      nanos = nanos_of_span(written.text + "d");
    if (nanos && *nanos >= 0) distance = Value(Kind::Duration, *nanos);
  } else if (const std::optional<Value> number = parse_distance(kind, written.text)) {
    const bool is_nan = kind == Kind::Float && __builtin_isnan(number->as<double>());
    if (!is_nan && std::is_gteq(compare(*number, Value(std::int64_t{0})))) distance = number;
  }
  if (distance) return *distance;
  Diagnostic::error("E314", formatted("`{}` is no distance between values of type {}",
                                      printable(written.text), type_name({kind})))
      .at(written.span)
      .help(is_temporal(kind) ? "write such as `5m` or `1d12h`, with w, d, h, m, s, ms, us and ns"
                              : "write a number of that type, which is not negative")
      .raise();
}

[[noreturn]] void refuse_time(const Code& code, std::string message, std::string help) {
  Diagnostic::error("E314", std::move(message)).at(code.span).help(std::move(help)).raise();
}

}  // namespace

CheckedAsOf check_as_of(const CombineSpec::AsOf& spec, const cxl::Scope& scope,
                        const Schema& build_side) {
  const cxl::ExprPtr driver = cxl::check_expression(spec.driver, scope);
  const cxl::ExprPtr build = cxl::check_expression(spec.build, scope);
  const ColumnSet build_columns(column_ids(std::vector<Field>(build_side.fields)));
  const ColumnSet driver_reads = cxl::columns_read(*driver);
  const ColumnSet build_reads = cxl::columns_read(*build);
  if (driver_reads.empty() || driver_reads.overlaps(build_columns))
    refuse_time(spec.driver, "`driver` must read the driver alone", "name a field of that input");
  if (build_reads.empty() || !build_columns.covers(build_reads))
    refuse_time(spec.build, "`build` must read the other input alone",
                "name a field of that input");

  const Kind kind = driver->type.kind;
  const bool mixes_zones = (driver->type.zone == Zone::None) != (build->type.zone == Zone::None);
  if (kind != build->type.kind || mixes_zones) {
    refuse_time(spec.build,
                formatted("an as-of join cannot compare {} with {}",
                          spelling_of(driver->type.with_nulls(false)),
                          spelling_of(build->type.with_nulls(false))),
                "convert one side, so that both have one type");
  }
  const bool measures = spec.tolerance || spec.direction == AsOfDirection::Nearest;
  if (!has_distance(kind) && (measures || kind != Kind::String)) {
    refuse_time(spec.driver,
                formatted("values of type {} have no {}", type_name({kind}),
                          kind == Kind::String ? "distance" : "order that an as-of join can use"),
                "convert both sides to a number, a date or a time");
  }

  cxl::Op op = spec.allows_equal ? cxl::Op::GreaterOrEqual : cxl::Op::Greater;
  if (spec.direction == AsOfDirection::Forward) op = cxl::mirrored(op);
  return {cxl::apply(op, {driver, build}),
          {spec.direction, spec.tolerance ? read_tolerance(*spec.tolerance, kind) : Value()}};
}

}  // namespace headrace

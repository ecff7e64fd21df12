// CXL: checks the input as the body of a Transform and runs it on awkward rows, or else checks it
// as the body of an Aggregate.
#include <array>
#include <limits>

#include "column/fit.h"
#include "column/parse.h"
#include "column/print.h"
#include "column/type_spelling.h"
#include "confinement.h"
#include "cxl/check.h"
#include "cxl/evaluate.h"
#include "target.h"

namespace headrace::fuzz {
namespace {

constexpr std::size_t kRows = 4;

/// Also declares the fields in `scope`. The last row is all nulls.
Batch awkward_rows(cxl::Scope& scope) {
  Batch rows(kRows);
  const auto add = [&](const char* name, Kind kind, std::vector<Value> values) {
    values.resize(kRows);
    const Field& field = scope.columns.add(name, {kind, true});
    scope.row.put(field);
    rows.set(field.id, Column::of(kind, values));
  };
  const auto add_parsed = [&](const char* name, Kind kind, std::array<const char*, 3> texts) {
    std::vector<Value> values;
    values.reserve(texts.size());
    for (const char* text : texts) values.push_back(parse_scalar(kind, text).value());
    add(name, kind, std::move(values));
  };
  add_parsed("i", Kind::Int, {"3", "-9223372036854775808", "9223372036854775807"});
  add_parsed("j", Kind::Int, {"0", "-1", "2"});
  add_parsed("m", Kind::Decimal,
             {"1.50", "-99999999999999999999999999999999999999", "0.0000000000000000000001"});
  add_parsed("s", Kind::String, {"a,b", "", "İß 日本 12"});
  add_parsed("b", Kind::Bool, {"true", "false", "true"});
  add_parsed("d", Kind::Date, {"2024-02-29", "0001-01-01", "9999-12-31"});
  add_parsed("t", Kind::DateTime,
             {"2024-03-31T02:30:00", "0001-01-01T00:00:00", "9999-12-31T23:59:59.999999999"});
  add("f", Kind::Float,
      {Value(2.5), Value(-1e308), Value(std::numeric_limits<double>::quiet_NaN())});
  const Value map(Value::Map{{"k", Value(std::int64_t{1})}, {"n", Value()}});
  const Value array(Value::Array{Value("x"), Value(1.5), Value(), map});
  add("xs", Kind::Array, {array, Value(Value::Array{}), Value(Value::Array{array})});
  add("o", Kind::Map, {map, Value(Value::Map{})});
  add("a", Kind::Any, {Value("7"), Value(std::int64_t{7}), array});
  const auto add_typed = [&](const char* name, std::string_view spelling,
                             std::vector<Value> values) {
    values.resize(kRows);
    const Field& field = scope.columns.add(name, parse_type(spelling).value().or_null());
    scope.row.put(field);
    RowFailures misfits;
    rows.set(field.id, fitted(Column::of(Kind::Any, values), field.type, misfits));
    HEADRACE_CHECK(misfits.empty());
  };
  add_parsed("tm", Kind::Time, {"00:00:00", "08:30:00", "23:59:59.999999999"});
  add_parsed("du", Kind::Duration, {"PT0S", "-PT0.5S", "PT2562047H"});
  add_parsed("raw", Kind::Binary, {"", "ff00", "000102030405060708090a0b0c0d0e0f"});
  add_typed("n", "int8", {Value(std::int64_t{-128}), Value(std::int64_t{127})});
  add_typed("u", "uint64", {Value(Decimal(~std::uint64_t{0}, 0)), Value(Decimal(2, 0))});
  add_typed("h", "float32", {Value(double{19.99F}), Value(0.0)});
  add_typed("z", "date_time(us, -05:00)",
            {Value(DateTime(0, 0)), Value(DateTime(-62'167'219'200, 0))});
  add_typed("ls", "list(struct(k: int8, n: string))",
            {Value(Value::Array{map, Value()}), Value(Value::Array{})});
  add_typed("mp", "map(string, uint64)", {map, Value(Value::Map{})});
  return rows;
}

void run(const cxl::RowProgram& program, const Batch& rows) {
  const auto check_values = [&](const Batch& passed) {
    for (const auto& [field, span] : program.emitted) {
      for (Row row = 0; passed.has(field.id) && row < passed.size(); ++row) {
        const Value value = passed[field.id].value(row);
        // What the checker promised is what later steps rely on.
        HEADRACE_CHECK(value.is_null()
                           ? field.type.nullable || field.type.kind == Kind::Any ||
                                 field.type.kind == Kind::Null
                           : field.type.kind == Kind::Any || field.type.kind == value.kind());
        HEADRACE_CHECK(!to_json(value).empty());
      }
    }
  };
  cxl::execute(program.parts.front().statements, rows, {.rows = check_values});
}

}  // namespace

void try_input(std::string_view input) {
  const Confinement confinement;
  const Span code = Span::of_file("input", std::string(input));
  ColumnCatalog columns;
  cxl::Scope scope{.columns = columns,
                   .constants = {{"now", Value(DateTime{1'700'000'000, 0})}},
                   .rules_path = DATA_DIR "/rules",
                   .windows = {{"", true}},
                   .max_expansion = 100};
  const Batch rows = awkward_rows(scope);
  cxl::RowProgram program;
  try {
    program = cxl::check_row_program({code}, scope);
  } catch (const Error&) {
    scope.windows = {};
    cxl::check_group_program({code}, scope, {});
    return;
  }
  if (program.windows.empty()) run(program, rows);
}

}  // namespace headrace::fuzz

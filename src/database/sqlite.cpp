// SQLite. Any cell may hold any type, and the driver takes a column's type from its first rows. So
// every value but a blob is read as text, and is parsed by the type that its column declares: one
// that does not fit fails its row, as in a CSV file.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>
#include <ranges>

#include "column/decimal.h"
#include "column/fit.h"
#include "column/print.h"
#include "database/vendor.h"
#include "format/partition_names.h"
#include "storage/file_system.h"

namespace headrace::database {
namespace {

/// By SQLite's rules of affinity, and the usual names for what it lacks. Nothing for a name that
/// does not tell.
std::optional<Type> sqlite_type(const std::string& declared) {
  const auto has = [&](std::string_view word) { return declared.contains(word); };
  if (declared.starts_with("decimal_text")) {
    Type type{Kind::Decimal};
    int precision = 0;
    int scale = 0;
    // NOLINTNEXTLINE(cert-err34-c, bugprone-unchecked-string-to-number-conversion): two digits fit.
    if (std::sscanf(declared.c_str(), "decimal_text(%2d, %2d)", &precision, &scale) == 2 &&
        scale >= 0 && scale <= precision && precision <= Decimal::kMaxDigits) {
      type.precision = static_cast<std::uint8_t>(precision);
      type.scale = static_cast<std::int8_t>(scale);
    }
    return type;
  }
  if (has("int")) return Type{Kind::Int};
  if (has("char") || has("clob") || has("text")) return Type{Kind::String};
  if (has("blob")) return Type{Kind::Binary};
  if (has("real") || has("floa") || has("doub")) return Type{Kind::Float};
  if (has("decimal") || has("numeric")) return Type{Kind::Decimal};
  if (has("bool")) return Type{Kind::Bool};
  if (declared == "timestamptz") return Type{.kind = Kind::DateTime, .zone = Zone::Utc};
  if (has("timestamp") || has("datetime")) return Type{Kind::DateTime};
  for (const Kind kind : {Kind::Date, Kind::Time, Kind::Duration, Kind::Uuid}) {
    if (declared == kind_name(kind)) return Type{kind};
  }
  return {};
}

/// From the storage classes of some values, as `typeof` names them.
Type guessed_sqlite_type(const std::string& classes, const std::string& declared) {
  const bool shows_nothing = classes.empty() || classes == "null";
  if (classes.contains("blob") || (shows_nothing && declared == "blob")) return {Kind::Binary};
  if (classes.contains("text")) return {Kind::String};
  if (classes.contains("real")) return {Kind::Float};
  return {classes.contains("integer") ? Kind::Int : Kind::String};
}

void set_sqlite_type(DescribedColumn& column, Type type, bool is_utf8) {
  const std::string plain = "t." + quoted_name(column.stored.name);
  const Kind kind = type.kind;
  column.type = type.or_null();
  column.stored.type = {kind == Kind::Binary ? Kind::Binary : Kind::String, true};
  // `quote` gives the digits that read back as the same float, but no word for an infinite one.
  column.selected = kind == Kind::Binary ? formatted("CAST({} AS BLOB)", plain)
                    : column.sql_type.contains("text") || column.sql_type.contains("char")
                        ? plain
                        : formatted(
                              "iif(typeof({0}) = 'real', replace(quote({0}), '9.0e+999', "
                              "'inf'), {0})",
                              plain);
  column.sorted = kind == Kind::Decimal ? formatted("CAST({} AS NUMERIC)", plain)
                                        : plain + (kind == Kind::String ? " COLLATE BINARY" : "");
  // Beside a column with a numeric affinity, a literal that looks like a number becomes one.
  const bool is_text = kind == Kind::String && is_utf8 && column.selected == plain;
  if (kind != Kind::Int && !is_text) return;
  column.compared = column.equated = column.sorted;
  column.misfit =
      formatted("typeof({}) NOT IN ('{}', 'null')", plain, is_text ? "text" : "integer");
}

std::vector<DescribedColumn> sqlite_columns(Connection& connection, const std::string& table) {
  const bool is_view =
      !connection
           .texts(formatted("SELECT 1 FROM pragma_table_list({}) WHERE type = 'view'",
                            quoted_text(table)))
           .empty();
  const bool is_utf8 = connection.texts("PRAGMA encoding").at(0).at(0) == "UTF-8";
  std::vector<DescribedColumn> columns;
  for (const auto& row : connection.texts(formatted(
           "SELECT name, lower(type) FROM pragma_table_xinfo({}) WHERE hidden <> 1 ORDER BY cid",
           quoted_text(table)))) {
    DescribedColumn& column = columns.emplace_back(DescribedColumn{{row[0]}});
    column.sql_type = row[1];
    // A view says BLOB for any column that may hold several types.
    const std::optional<Type> type = sqlite_type(is_view && row[1] == "blob" ? "" : row[1]);
    if (type) set_sqlite_type(column, *type, is_utf8);
    // The text of a time may have an offset.
    column.is_guessed = !type || (type->kind == Kind::DateTime && type->zone == Zone::None);
  }
  return columns;
}

/// Looks at the first rows for each column's width, and for its type if it declares none.
void sample_sqlite_columns(Connection& connection, const Origin& origin,
                           std::vector<DescribedColumn>& columns) {
  constexpr int kSampleRows = 1000;
  std::vector<std::string> facts;
  facts.reserve(columns.size());
  for (const DescribedColumn& column : columns) {
    // In one text, as a result may have no more columns than a table.
    const std::string plain = "t." + quoted_name(column.stored.name);
    facts.push_back(formatted(
        "printf('%d %s', max(length(CAST({} AS BLOB))), {})", plain,
        column.selected.empty() ? formatted("group_concat(DISTINCT typeof({}))", plain) : "''"));
  }
  const auto found = connection.texts(formatted("SELECT {} FROM (SELECT * FROM {} LIMIT {}) t",
                                                join(facts), from_clause(origin), kSampleRows));
  for (auto&& [column, fact] : std::views::zip(columns, found.at(0))) {
    column.sampled_bytes = std::stoull(fact);
    if (!column.selected.empty()) continue;
    const Type type = guessed_sqlite_type(fact.substr(fact.find(' ') + 1), column.sql_type);
    set_sqlite_type(column, type, /*is_utf8=*/false);
    column.is_guessed = type.kind == Kind::Int;
  }
}

/// The driver counts a batch in rows, however wide they are.
std::uint64_t sqlite_batch_rows(std::span<const DescribedColumn> columns) {
  constexpr std::uint64_t kMostRows = 1024;
  std::uint64_t row_bytes = 1;
  for (const DescribedColumn& column : columns) row_bytes += column.sampled_bytes;
  return std::clamp<std::uint64_t>(kBatchBytes / row_bytes, 1, kMostRows);
}

Column sqlite_floats(const Column& floats, RowFailures& failures) {
  for (Row row = 0; row < floats.size(); ++row) {
    if (std::isnan(floats.values<double>()[row]) && !floats.is_null(row))
      failures.add({.row = row, .message = "SQLite would store it as null", .value = "NaN"});
  }
  return floats;
}

/// As text, for a column that turns it into a float, or with `keeps_ints` into an int if it can.
template <bool keeps_ints>
Column sqlite_numbers(const Column& decimals, RowFailures& failures) {
  constexpr int kDigitsInFloat = std::numeric_limits<double>::digits10;
  for (Row row = 0; row < decimals.size(); ++row) {
    if (decimals.is_null(row)) continue;
    const Decimal value = decimals.values<Decimal>()[row];
    auto digits = value.coefficient() < 0 ? -value.coefficient() : value.coefficient();
    if (keeps_ints && value.scale() == 0 && digits <= std::numeric_limits<std::int64_t>::max())
      continue;
    for (int places = value.scale(); places > 0 && digits % 10 == 0; --places) digits /= 10;
    if (digits < decimal::power_of_ten(kDigitsInFloat)) continue;
    failures.add({.row = row,
                  .message = "SQLite would round it to a float",
                  .value = to_text(decimals.value(row))});
  }
  return fitted(decimals, {Kind::String, true}, failures);
}

class Sqlite final : public Vendor {
 public:
  std::string_view driver_name() const override { return "libadbc_driver_sqlite"; }
  bool has_known_sql() const override { return true; }

  std::string uri_for_driver(const Address& address, Connection::Use use) const override {
    const bool reads = use == Connection::Use::Read;
    const StatusOrError status = file_status(address.file);
    if (!status && reads) {
      Diagnostic::error("E216", formatted("cannot read the database {}: {}",
                                          printable(address.file, 1000), status.error().message()))
          .exits(ExitCode::Io)
          .raise();
    }
    return formatted("file:{}?mode={}", percent_encoded(real_path(address.file), "/"),
                     reads ? "ro" : "rwc");
  }

  void start_session(Connection& connection) const override {
    connection.execute("PRAGMA busy_timeout = 10000");
  }

  std::vector<DescribedColumn> describe(Connection& connection,
                                        const Origin& origin) const override {
    const std::string view = "headrace_query";
    if (!origin.query.empty()) {
      // Only running a statement shows what is wrong with it.
      connection.execute(formatted("SELECT * FROM {} LIMIT 0", from_clause(origin)));
      connection.execute(
          formatted("CREATE TEMP VIEW {} AS SELECT * FROM {}", view, from_clause(origin)));
    }
    std::vector<DescribedColumn> columns =
        sqlite_columns(connection, origin.query.empty() ? origin.table.parts.back() : view);
    if (columns.empty()) raise_no_table(origin);
    sample_sqlite_columns(connection, origin, columns);
    return columns;
  }

  std::optional<std::string> literal(const Value& value) const override {
    std::string text = to_text(value);
    if (value.kind() == Kind::Int) return text;
    if (value.kind() != Kind::String || text.contains('\0')) return {};
    return quoted_text(text);
  }

  /// A leading row fixes each column's type. The limit keeps the query's ORDER BY in force.
  ReadStatement read_statement(const std::string& sql,
                               std::span<const DescribedColumn> columns) const override {
    std::vector<std::string> leading;
    for (const DescribedColumn& column : columns) {
      leading.push_back(formatted("{} AS {}", column.type.kind == Kind::Binary ? "x'00'" : "'0'",
                                  quoted_name(column.stored.name)));
    }
    if (leading.empty()) return {sql};
    return {
        .sql = formatted("SELECT {} UNION ALL SELECT * FROM (SELECT * FROM ({}) LIMIT -1)",
                         join(leading), sql),
        .options = {{"adbc.sqlite.query.batch_rows", std::to_string(sqlite_batch_rows(columns))}},
        .has_leading_row = true};
  }

  /// With any lesser lock, a reader could still make the commit fail.
  void begin_writing(Connection& connection, bool /*holds_locks*/) const override {
    connection.execute("BEGIN EXCLUSIVE");
  }
  void commit(Connection& connection) const override { connection.execute("COMMIT"); }

  std::optional<FoundTable> find_table(Connection& connection,
                                       const TableName& name) const override {
    const auto found =
        connection.texts(formatted("SELECT name FROM sqlite_master WHERE type IN ('table', 'view') "
                                   "AND name = {} COLLATE NOCASE",
                                   quoted_text(name.parts.back())));
    if (found.empty()) return {};
    return FoundTable{{name.written, found[0]}, sqlite_columns(connection, found[0][0])};
  }

  std::string sql_type_for(Type type) const override {
    switch (type.kind) {
      case Kind::Bool: return "BOOLEAN";
      case Kind::Int: return "INTEGER";
      case Kind::Float: return "REAL";
      // Without TEXT in the name, SQLite would store a float.
      case Kind::Decimal:
        if (type.scale == Type::kUnknownScale) return "DECIMAL_TEXT";
        return formatted("DECIMAL_TEXT({}, {})", +type.precision, +type.scale);
      case Kind::Date: return "DATE";
      case Kind::DateTime: return type.zone == Zone::None ? "TIMESTAMP" : "TIMESTAMPTZ";
      case Kind::Time: return "TIME";
      case Kind::Duration: return "DURATION";
      case Kind::Uuid: return "UUID";
      case Kind::Binary: return "BLOB";
      default: return "TEXT";
    }
  }

  std::optional<Passage> passage(Type type, const DescribedColumn& column) const override {
    const Type whole{type.kind, true};
    constexpr Type kText{Kind::String, true};
    const Kind held = column.type.kind;
    const bool is_text = held == Kind::String || column.sql_type.contains("text");
    const bool keeps_text = is_text || held == Kind::Binary || column.sql_type.empty();
    switch (type.kind) {
      case Kind::Bool:
      case Kind::Binary: return Passage{whole};
      case Kind::Int: return Passage{held == Kind::Float ? column.type : whole};
      case Kind::Float: return is_text ? Passage{kText} : Passage{whole, whole, sqlite_floats};
      case Kind::Decimal:
        if (keeps_text) return Passage{kText};
        return Passage{whole, kText,
                       held == Kind::Float ? sqlite_numbers<false> : sqlite_numbers<true>};
      default: return Passage{kText};
    }
  }

  void delete_rows(Connection& connection, const std::string& table) const override {
    connection.execute("DELETE FROM " + table);
  }
};

}  // namespace

const Vendor& sqlite_vendor() {
  static const Sqlite kVendor;
  return kVendor;
}

}  // namespace headrace::database

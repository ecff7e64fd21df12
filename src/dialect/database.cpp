// The keys of a Source or a Sink of `type: database`.
#include "dialect/readers.h"

namespace headrace::dialect {
namespace {

const Yaml& needed_key(const Yaml& config, std::string_view key) {
  const Yaml& value = config[key];
  if (!value.text.empty()) return value;
  Diagnostic::error("E442",
                    formatted("`type: database` needs {}`{}`", value ? "a value for " : "", key))
      .at(value ? value.span : config.span)
      .raise();
}

database::Address read_address(const Yaml& config, const Context& context) {
  const Yaml& uri = needed_key(config, "uri");
  return database::parse_address(uri.text, config["driver"].text, context.base_dir, uri.span);
}

}  // namespace

database::Origin read_database_origin(const Yaml& config, const Context& context) {
  database::Origin origin{read_address(config, context)};
  if (!config["query"]) {
    if (!config["table"])
      Diagnostic::error("E442", "`type: database` needs `table` or `query`")
          .at(config.span)
          .raise();
    origin.table = database::parse_table_name(config["table"].name(), origin.address.system);
    return origin;
  }
  refuse_key(config, "table", "cannot stand beside `query`", "remove one of them");
  const Yaml& query = config["query"];
  // It becomes part of a larger statement.
  origin.query = query.text.substr(0, query.text.find_last_not_of("; \t\r\n") + 1);
  if (origin.query.empty() || origin.query.contains('\0'))
    Diagnostic::error("E443", "`query` must be one SELECT statement").at(query.span).raise();
  return origin;
}

std::pair<database::Mode, std::vector<Name>> read_mode_and_key(const Yaml& config) {
  using enum database::Mode;
  const auto mode = read_word<database::Mode>(
      config["mode"],
      {{"create", Create}, {"append", Append}, {"replace", Replace}, {"merge", Merge}});
  if (mode != Merge) {
    for (const std::string_view key : {"key", "delete_when", "on_duplicate", "sequence_by"})
      refuse_key(config, key, "is only for `mode: merge`", "remove it, or set `mode: merge`");
  }
  std::vector<Name> key = read_names(config["key"]);
  if (mode == Merge && key.empty()) {
    Diagnostic::error("E442", "`mode: merge` needs `key`")
        .at(config["mode"].span)
        .help("list the columns that tell which of the table's rows a new row replaces")
        .raise();
  }
  check_distinct(key, "`key`");
  return {mode, std::move(key)};
}

database::Target read_database_target(const Yaml& config, const Context& context) {
  const database::Address address = read_address(config, context);
  database::Target target{
      address, database::parse_table_name(needed_key(config, "table").name(), address.system)};
  std::tie(target.mode, target.key) = read_mode_and_key(config);
  if (target.mode == database::Mode::Merge && address.system == database::System::Other) {
    Diagnostic::error("E444", "`mode: merge` is only for PostgreSQL and SQLite")
        .at(config["mode"].span)
        .help("write the rows to a table of their own, and merge that with the database's SQL")
        .raise();
  }
  return target;
}

}  // namespace headrace::dialect

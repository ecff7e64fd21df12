#include "plan/bind/sink/sink.h"

#include <algorithm>

#include "base/memory.h"
#include "delta/commit.h"
#include "delta/evolution.h"
#include "delta/features.h"
#include "format/file_format.h"
#include "format/typed/stored_form.h"
#include "format/typed/typed_options.h"
#include "plan/bind/tables.h"
#include "plan/steps/compute.h"

namespace headrace {
namespace {

using Mode = DeltaTarget::Mode;

/// Of values before compression. A merge rewrites whole files, so they should not be large.
constexpr std::uint64_t kDataFileBytes = 128 * kMegabyte;

bool keeps_schema(const TableWrite& table) {
  return table.snapshot->exists() && !table.replaces_schema();
}

bool is_same_name(std::string_view a, std::string_view b) { return lower_case(a) == lower_case(b); }

/// Those of the table if it keeps them, as the Sink's input or its `mapping` spells them.
std::vector<Name> partition_names(const SinkSpec& spec, const Schema& input,
                                  const TableWrite& table) {
  if (!keeps_schema(table)) return spec.partition_by;
  std::vector<std::string> given;
  given.reserve(spec.partition_by.size());
  for (const Name& name : spec.partition_by) given.push_back(name.text);
  if (!given.empty())
    delta::check_partitions(*table.snapshot, given, spec.partition_by.front().span);
  std::vector<std::string> offered;
  offered.reserve(spec.mapping.size());
  for (const SinkSpec::Mapping& item : spec.mapping) offered.push_back(item.output.text);
  offered.append_range(input.names());
  std::vector<Name> names;
  for (const std::string& column : table.snapshot->schema.partition_columns) {
    const auto found = std::ranges::find_if(offered, std::bind_front(is_same_name, column));
    if (found == offered.end()) {
      delta::misfit(*table.snapshot,
                    formatted("it is partitioned by `{}`, which the job lacks", printable(column)))
          .at(spec.path.span)
          .help("emit that column, or declare it in the Source's `schema`")
          .raise();
    }
    names.push_back({*found, spec.path.span});
  }
  return names;
}

/// Whether values keep their meaning in the table's type. Each is still checked as it is written.
bool can_store(Type from, Type to) {
  if (to.kind == Kind::Null) return from.kind == Kind::Null;
  if (from.kind == Kind::Null || from.kind == Kind::Any) return true;
  if (is_boxed(from.kind) && !from.has_members())
    return to.kind == from.kind || to.kind == Kind::String;
  switch (from.kind) {
    case Kind::Int: return is_numeric(to.kind);
    case Kind::Decimal: return to.kind == Kind::Decimal || to.kind == Kind::Int;
    case Kind::Date: return to.kind == Kind::Date || to.kind == Kind::DateTime;
    case Kind::DateTime:
      return to.kind == from.kind && (from.zone == Zone::None || to.zone != Zone::None);
    case Kind::Uuid: return to.kind == Kind::String;
    default: break;
  }
  return from.kind == to.kind && from.is_struct == to.is_struct &&
         std::ranges::all_of(from.members(), [&](const Member& part) {
           const auto same = std::ranges::find(to.members(), part.name, &Member::name);
           return same != to.members().end() && can_store(part.type, same->type);
         });
}

/// The column as the table has it, or will have it. `stored` is what a file of its own would have.
delta::TableColumn column_for(const Write& write, const std::string& name, Type type, Type stored) {
  const delta::Snapshot& table = *write.table->snapshot;
  const Span& span = write.request.sink.span;
  if (const auto* const known = keeps_schema(*write.table) ? table.schema.find(name) : nullptr) {
    if (known->lacking.empty() && can_store(type, known->type)) return *known;
    delta::wrong_type(table, *known, type).at(span).raise();
  }
  if (type.is_utc && stored.kind == Kind::DateTime) stored.zone = Zone::Utc;
  if (const std::optional<Type> held = delta::table_type(stored)) return {name, *held};
  delta::misfit(table, formatted("`{}` is {}, for which Delta has no type", printable(name),
                                 printable(describe(stored))))
      .at(span)
      .help("declare it as a `string` in the Sink's `schema`, or convert it in a Transform")
      .raise();
}

/// Makes the Write's column that of the table.
Member adopt_column(std::size_t i, Write& write) {
  Write::Source& source = write.sources[i];
  WriteRequest& request = write.request;
  const delta::TableColumn column =
      column_for(write, request.names[i], source.type, request.types[i]);
  if (source.scale && column.type.kind == Kind::Decimal && may_need_rounding(source.type))
    source.scale = std::min<int>(*source.scale, column.type.scale);
  // A row that deletes needs only its key, so a merge checks the others later.
  if (!write.table->merges()) source.nulls = column.nulls;
  return {request.names[i] = column.name, request.types[i] = column.type.or_null()};
}

/// A column that a merge compares. It gets the table's spelling, and may not be null.
void require_column(Name& name, std::string_view key, Write& write) {
  const WriteRequest& request = write.request;
  const auto found = std::ranges::find_if(request.names, std::bind_front(is_same_name, name.text));
  const auto refuse = [&](std::string_view why) {
    return Diagnostic::error("E572", formatted("the `{}` of `{}` names `{}`, which {}", key,
                                               request.sink.text, printable(name.text), why))
        .at(name.span);
  };
  if (found == request.names.end())
    refuse("it does not write").suggest(name.text, request.names).raise();
  const std::size_t place = found - request.names.begin();
  const Kind kind = request.types[place].kind;
  if (is_boxed(kind) || kind == Kind::Null || (kind == Kind::Float && key == "key")) {
    refuse(formatted("is of the type {}", kind_name(kind)))
        .help("use an int, a decimal, a string, a date or a date_time")
        .raise();
  }
  name.text = *found;
  write.sources[place].nulls.is_required = true;
}

void add_merge_columns(const Binder& binder, const SinkSpec& spec, Stream& input, Write& write) {
  DeltaTarget& target = write.table->target;
  for (Name& key : target.key) require_column(key, "key", write);
  if (target.sequence_by) require_column(*target.sequence_by, "sequence_by", write);
  if (!spec.delete_when) return;
  const cxl::ExprPtr condition =
      cxl::check_condition(*spec.delete_when, binder.scope(input.schema));
  const Field& flag = binder.new_column(std::string(TableWrite::kDeletes), {Kind::Bool, true});
  FailureSite site = binder.failure_site(input, "output:" + binder.name(), "type_coercion_failure");
  binder.compute(input, {assignment(flag, cxl::convert(condition, Kind::Bool))}, std::move(site));
  write.request.names.push_back(flag.name);
  write.request.types.push_back(flag.type);
  write.sources.push_back({.id = flag.id, .type = flag.type});
}

}  // namespace

SinkSpec begin_table_sink(const Binder& binder, const SinkSpec& spec, const Schema& input,
                          Write& write) {
  TableWrite& table = write.table.emplace(
      table_to_write(binder.plan(), binder.options(), binder.name(), spec.path), *spec.delta);
  const Mode mode = table.target.mode;
  try {
    delta::check_writable(*table.snapshot, mode == Mode::Merge     ? delta::Change::Merge
                                           : mode == Mode::Replace ? delta::Change::Replace
                                                                   : delta::Change::Append);
  } catch (const Error& error) {
    Diagnostic(error.diagnostic()).at(spec.path.span).raise();
  }
  table.options = spec.write;
  table.split = spec.split.value_or(SplitSettings{.max_bytes = kDataFileBytes});
  SinkSpec of_files = spec;
  of_files.split.reset();
  of_files.partition_by = partition_names(spec, input, table);
  for (const Name& name : of_files.partition_by) table.partition_columns.push_back(name.text);
  if (!table.merges()) return of_files;
  of_files.partition_by.clear();
  of_files.write.format.edit<TypedOptions>().compression = "lz4";
  return of_files;
}

void fit_to_table(const Binder& binder, const SinkSpec& spec, std::span<const std::string> names,
                  Stream& input, Write& write) {
  TableWrite& table = *write.table;
  const auto add_key = [&](const Field& key) {
    const auto column = column_for(write, key.name, key.type, stored_form(key.type));
    table.columns.push_back({column.name, column.type.or_null()});
  };
  for (std::size_t next = 0; const std::string& name : names) {
    const auto key = std::ranges::find(write.partition_keys, name, &Field::name);
    key != write.partition_keys.end() ? add_key(*key)
                                      : table.columns.push_back(adopt_column(next++, write));
  }
  for (const Field& key : write.partition_keys) {
    if (!std::ranges::contains(names, key.name)) add_key(key);
  }
  const delta::Evolution evolution = table.evolution();
  const delta::TableSchema schema = evolution.applied_to(*table.snapshot, write.request.sink.span);
  table.partition_columns = schema.partition_columns;

  if (table.merges()) {
    add_merge_columns(binder, spec, input, write);
    write.destinations.push_back({write.path.text});
    return;
  }
  send_to_table(table_root(binder.plan(), spec.path),
                delta::data_file_naming(binder.plan().run_id, 0), table.split, write);
}

void send_to_table(const std::string& root, std::string naming, SplitSettings split, Write& write) {
  write.writes_data_files = true;
  write.root = root;
  write.destinations = {{root + "data", write.partition_keys.empty()}};
  split.naming = {std::move(naming)};
  write.split = std::move(split);
}

}  // namespace headrace

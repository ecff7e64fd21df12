#include <algorithm>
#include <map>

#include "base/paths.h"
#include "database/staged_rows.h"
#include "format/file_format.h"
#include "format/partition_names.h"
#include "plan/bind/sink/sink.h"
#include "plan/lineage.h"
#include "plan/output_path.h"
#include "storage/output_transaction.h"

namespace headrace {
namespace {

/// What a writer refuses at the start is a fault of the pipeline, not of a run.
void check_format(const WriteRequest& request) {
  try {
    request.options.format->make_writer(request);
  } catch (const Error& error) {
    Diagnostic(error.diagnostic()).exits(ExitCode::Invalid).raise();
  }
}

bool may_refuse_values(const Write& write) {
  const WriteRequest& request = write.request;
  for (std::size_t i = 0; i < write.sources.size(); ++i) {
    const Type type = write.sources[i].type;
    if (!write.sources[i].nulls.is_lax()) return true;
    if (is_boxed(type.kind) || type.or_null() != request.types[i].or_null()) return true;
  }
  return request.options.format->may_refuse_scalars(request);
}

const Field& file_column(const Binder& binder, const Schema& schema, const Name& path) {
  if (const Field* file = schema.find_hidden(hidden_name::kFile)) return *file;
  Diagnostic::error("E460", formatted("`{}` writes one output for each input file, but its rows no "
                                      "longer belong to a file",
                                      binder.name()))
      .at(path.span)
      .help("take the placeholder out of `path`, or write the rows before files are combined")
      .raise();
}

void choose_destinations(const Binder& binder, const Stream& input, std::vector<const Read*> reads,
                         Write& write) {
  const Plan& plan = binder.plan();
  if (write.database) return write.destinations.push_back({write.path.text});
  if (write.path.text == "-") {
    if (write.split) {
      Diagnostic::error("E444", formatted("`{}` cannot `split` standard output", binder.name()))
          .at(write.path.span)
          .raise();
    }
    write.destinations.push_back({std::string(kStandardOutput)});
    return;
  }
  const PathTemplate pattern(write.path);
  const auto path_for = [&](std::string_view input_name) {
    return path_in(plan.settings.base_dir, pattern.render(input_name, plan.batch_id));
  };
  write.root = path_in(plan.settings.base_dir, pattern.root());
  if (!pattern.is_per_file()) {
    write.destinations.push_back({path_for({})});
    return;
  }

  write.file = file_column(binder, input.schema, write.path).id;
  // Past a Merge or a Combine, only the rows tell which Sources give them their file.
  const auto makes_column = [&](const Read* read) {
    return std::ranges::contains(read->hidden, *write.file, &Field::id);
  };
  if (const auto maker = std::ranges::find_if(reads, makes_column); maker != reads.end()) {
    reads = std::vector{*maker};
  }
  write.destination_of_file.resize(plan.files.size());
  std::map<std::string, std::size_t> first_files;
  for (const Read* read : reads) {
    for (std::size_t file = read->first_file; file < read->first_file + read->file_count; ++file) {
      const InputFile& source = plan.files[file].input;
      const auto [first, is_new] = first_files.emplace(path_for(source.name), file);
      const InputFile& other = plan.files[first->second].input;
      if (other.path != source.path || (other.member && other.name != source.name)) {
        Diagnostic::error("E322", formatted("`{}` would write {} for both {} and {}", binder.name(),
                                            printable(first->first), printable(other.name),
                                            printable(source.name)))
            .at(write.path.span)
            .help("`{source_path}` tells apart files of one name")
            .raise();
      }
      write.destination_of_file[file] =
          is_new ? write.destinations.size() : write.destination_of_file[first->second];
      if (is_new) write.destinations.push_back({first->first, reads.size() == 1});
    }
  }
}

/// Makes `path` the root of the partitions, and the destination a sample of their files' paths.
void choose_partition_paths(const Binder& binder, Write& write) {
  if (write.file || write.path.text == "-") {
    Diagnostic::error(
        "E461",
        formatted("`{}` has `partition_by`, so its `path` must name one folder", binder.name()))
        .at(write.path.span)
        .raise();
  }
  Write::Destination& sample = write.destinations.front();
  const WriteOptions& options = write.request.options;
  const std::string name =
      formatted("data{}{}", options.format->ending_for(options),
                options.format->compresses_itself ? "" : compression_ending(sample.path));
  write.root = path_in(sample.path, "");
  sample = {write.root, false};
  for (const Field& key : write.partition_keys) {
    sample.path += partition_folder(key.name, Value("VALUE")) + '/';
  }
  sample.path += name;
}

/// Moves the keys out of the written columns, as the folders' names hold them.
void take_partition_keys(const Binder& binder, std::span<const Name> keys, const Schema& names,
                         Write& write) {
  WriteRequest& request = write.request;
  for (const Name& name : keys) {
    Field key = binder.field(names, name, "partition_by");
    const auto place = std::ranges::find(request.names, name.text) - request.names.begin();
    if ((key.type.kind == Kind::Float && !write.table) || is_boxed(key.type.kind)) {
      Diagnostic::error("E461", formatted("`{}` cannot name folders by `{}`, which is {}",
                                          binder.name(), printable(name.text), type_name(key.type)))
          .at(name.span)
          .help("emit a key that is an int, a string or a date")
          .raise();
    }
    write.partition_keys.push_back(std::move(key));
    if (place == std::ssize(request.names)) continue;
    request.names.erase(request.names.begin() + place);
    request.types.erase(request.types.begin() + place);
    write.sources.erase(write.sources.begin() + place);
  }
  if (keys.empty() || !request.names.empty()) return;
  Diagnostic::error("E461",
                    formatted("`{}` has no column but its `partition_by` keys", binder.name()))
      .at(keys.front().span)
      .help("the keys go into the names of folders, so the files need another column")
      .raise();
}

/// The keys of the folders, and within each folder the Sink's own order.
std::vector<SortField> order_to_write(const SinkSpec& spec) {
  std::vector<SortField> order;
  order.reserve(spec.partition_by.size() + spec.sort_order.size());
  for (const Name& key : spec.partition_by) order.push_back({key});
  for (const SortField& field : spec.sort_order) {
    const auto keys = std::span(order).first(spec.partition_by.size());
    const auto same = std::ranges::find(keys, field.field.text,
                                        [](const SortField& key) { return key.field.text; });
    if (same == keys.end()) {
      order.push_back(field);
    } else {
      *same = field;
    }
  }
  return order;
}

/// As much of the Sink's `sort_order` as the file has columns for.
void record_order(const Binder& binder, const SinkSpec& spec, const Schema& names, Write& write) {
  for (const SortKey& key : binder.sort_keys(names, spec.sort_order, "sort_order", true)) {
    if (std::ranges::contains(write.partition_keys, key.column, &Field::id)) continue;
    const auto source = std::ranges::find(write.sources, key.column, &Write::Source::id);
    if (source == write.sources.end()) return;
    const auto column = static_cast<std::size_t>(source - write.sources.begin());
    // As JSON text, or as another type, values are in another order.
    if (is_boxed(source->type.kind) || source->declared) return;
    write.request.sorted_by.push_back({column, key.descending, key.nulls_first});
    // Rounding makes ties, within which later fields are not in order.
    if (source->scale) return;
  }
}

void check_merge_key(const Binder& binder, const Write& write) {
  for (const Name& key : write.database->key) {
    if (std::ranges::contains(write.request.names, key.text)) continue;
    Diagnostic::error("E572", formatted("the `key` of `{}` names `{}`, which it does not write",
                                        binder.name(), printable(key.text)))
        .at(key.span)
        .suggest(key.text, write.request.names)
        .raise();
  }
}

/// The input's fields, also under the names that `mapping` gives them.
Schema with_mapped_names(Schema schema, const Write& write, const ColumnCatalog& columns) {
  for (std::size_t i = 0; i < write.sources.size(); ++i) {
    const std::optional<ColumnId> id = write.sources[i].id;
    const std::string& name = write.request.names[i];
    if (id && schema.find(name) == nullptr) schema.put({name, columns[*id].type, *id});
  }
  return schema;
}

}  // namespace

Stream bind_node(const Binder& binder, const SinkSpec& written, Stream input) {
  Write write;
  const SinkSpec spec =
      written.delta ? begin_table_sink(binder, written, input.schema, write) : written;
  const std::vector<SortField> order = order_to_write(spec);
  write.path = spec.path;
  write.split = spec.split;
  write.any_row_order = spec.any_row_order && order.empty();
  write.if_exists = spec.if_exists;
  write.unique_suffix_width = spec.unique_suffix_width;
  write.database = spec.database;

  const std::vector<const Read*> reads = reads_before(binder.plan(), input.step, JoinSides::Both);
  WriteRequest& request = write.request;
  request.options = spec.database ? WriteOptions{database::staging_format()} : spec.write;
  request.sink = {binder.name(), binder.node().span};
  request.extras_can_nest = spec.include_unmapped &&
                            input.schema.find_hidden(hidden_name::kExtras) != nullptr &&
                            std::ranges::any_of(reads, [](const Read* read) {
                              const FileFormat& format = *read->options.format;
                              return (!format.has_untyped_cells || format.has_keyed_rows) &&
                                     read->options.on_unmapped == OnUnmapped::Carry;
                            });
  choose_columns(binder, spec, input, write);
  const Schema names = with_mapped_names(input.schema, write, binder.plan().columns);
  const std::vector<std::string> chosen = request.names;
  take_partition_keys(binder, spec.partition_by, names, write);
  apply_sink_schema(binder, spec, write);
  for (std::size_t i = 0; i < write.sources.size(); ++i) write.sources[i].type = request.types[i];
  if (request.options.format->has_schema) {
    choose_stored_types(spec, write);
    record_order(binder, spec, names, write);
  }
  name_written_columns(binder, spec, reads, write);
  if (write.table) fit_to_table(binder, spec, chosen, input, write);
  check_format(request);
  if (write.database) check_merge_key(binder, write);
  if (!write.table) choose_destinations(binder, input, reads, write);
  if (!write.table && !spec.partition_by.empty()) choose_partition_paths(binder, write);

  if (!write.split && write.partition_keys.empty() &&
      !request.options.format->section_name(request.options).empty())
    write.section = binder.node_id();
  if (spec.split) PartNames::of(spec.path.text, spec.split->naming);
  if (spec.split && spec.split->group_key) {
    write.group_key = binder.field(names, *spec.split->group_key, "group_key").id;
    // Groups are runs of rows, which pieces taken as they finish would tear apart.
    write.any_row_order = false;
  }
  const Field* origin = input.schema.find_hidden(hidden_name::kOrigin);
  if (origin != nullptr && may_refuse_values(write)) write.origin = origin->id;

  FailureSite site;
  if (write.can_fail())
    site = binder.failure_site(input, "output:" + binder.name(), kJoinCollision);
  if (!order.empty()) binder.sort_by(input, names, order, "sort_order");
  if (write.any_row_order) {
    input.order = input.order.dropped(binder.loss("takes rows in any order", "remove `row_order`"));
  }
  binder.append(input, std::move(write), std::move(site));
  return input;
}

}  // namespace headrace

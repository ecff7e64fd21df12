#include <algorithm>
#include <map>

#include "base/paths.h"
#include "format/pipe.h"
#include "plan/bind/binder.h"
#include "plan/bind/sink_columns.h"
#include "plan/bind/sort.h"
#include "plan/output_path.h"
#include "plan/steps/read.h"
#include "plan/steps/write.h"

namespace headrace {
namespace {

/// The reads whose rows can reach `step`.
std::vector<const Read*> reads_before(const Plan& plan, StepId step) {
  std::vector<const Read*> reads;
  std::vector<bool> seen(plan.steps.size());
  for (std::vector<StepId> open = {step}; !open.empty();) {
    const StepId id = open.back();
    open.pop_back();
    if (seen[id]) continue;
    seen[id] = true;
    if (const Read* read = plan.steps[id].as<Read>()) reads.push_back(read);
    open.insert(open.end(), plan.steps[id].inputs.begin(), plan.steps[id].inputs.end());
  }
  std::ranges::sort(reads, {}, &Read::first_file);
  return reads;
}

bool is_one_character(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; }) == 1;
}

void check_join_values(const Binder& binder, const WriteOptions& options) {
  std::vector<std::string> seen;
  for (const JoinValues& join : options.join_values) {
    const auto refuse = [&](std::string_view why) {
      Diagnostic::error("E362", formatted("`join_values` of `{}` for `{}` {}", binder.name(),
                                          printable(join.field.text), why))
          .at(join.field.span)
          .raise();
    };
    if (options.format != Format::Csv)
      refuse("has no meaning, as only CSV joins an array's values");
    if (std::ranges::contains(seen, join.field.text)) refuse("is given twice");
    if (join.delimiter.empty()) refuse("has an empty `delimiter`");
    if (join.on_conflict != JoinValues::OnConflict::EncodeJson &&
        !is_one_character(join.delimiter)) {
      refuse("needs a `delimiter` of one character, or the cell could not be split again");
    }
    if (join.on_conflict == JoinValues::OnConflict::Escape &&
        (!is_one_character(join.escape) || join.delimiter == join.escape)) {
      refuse("needs an `escape` of one character that is not the `delimiter`");
    }
    seen.push_back(join.field.text);
  }
}

void check_format(const Binder& binder, const WriteRequest& request) {
  check_join_values(binder, request.options);
  if (std::string_view("\"\r\n").contains(request.options.delimiter)) {
    Diagnostic::error(
        "", formatted("the `delimiter` of `{}` cannot be a quote or a line end", binder.name()))
        .at(binder.node().span)
        .raise();
  }
  try {
    make_writer(request);
  } catch (const Error& error) {
    Diagnostic(error.diagnostic()).exits(ExitCode::Invalid).raise();
  }
}

bool may_refuse_values(const WriteRequest& request) {
  if (request.options.format == Format::Csv && request.extras_can_nest) return true;
  return std::ranges::any_of(request.types, [&](Type type) {
    return is_boxed(type.kind) ||
           (type.kind == Kind::Float && request.options.format == Format::Json);
  });
}

std::string batch_id(const Binder& binder) {
  for (const auto& [name, value] : binder.scope({}).constants) {
    if (name == "$pipeline.batch_id") return value.as<std::string>();
  }
  return {};
}

const Field& file_column(const Binder& binder, const Schema& schema, const Name& path) {
  if (const Field* file = schema.find_hidden(hidden_name::kFile)) return *file;
  Diagnostic::error("", formatted("`{}` writes one output for each input file, but its rows no "
                                  "longer belong to a file",
                                  binder.name()))
      .at(path.span)
      .help("take the placeholder out of `path`, or write the rows before files are combined")
      .raise();
}

void choose_destinations(const Binder& binder, const Stream& input, std::vector<const Read*> reads,
                         Write& write) {
  const Plan& plan = binder.plan();
  if (write.path.text == "-") {
    if (write.split) {
      Diagnostic::error("", formatted("`{}` cannot `split` standard output", binder.name()))
          .at(write.path.span)
          .raise();
    }
    write.destinations.push_back({std::string(kStandardOutput)});
    return;
  }
  const PathTemplate pattern(write.path);
  const std::string batch = batch_id(binder);
  const auto path_for = [&](std::string_view input_name) {
    return path_in(plan.settings.base_dir, pattern.render(input_name, batch));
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
      if (other.path != source.path) {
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

Stream bind_node(const Binder& binder, const SinkSpec& spec, Stream input) {
  auto write = std::make_unique<Write>();
  write->path = spec.path;
  write->split = spec.split;
  write->any_row_order = spec.any_row_order && spec.sort_order.empty();
  write->if_exists = spec.if_exists;
  write->unique_suffix_width = spec.unique_suffix_width;

  const std::vector<const Read*> reads = reads_before(binder.plan(), input.step);
  WriteRequest& request = write->request;
  request.options = spec.write;
  request.span = binder.node().span;
  request.extras_can_nest = spec.include_unmapped &&
                            input.schema.find_hidden(hidden_name::kExtras) != nullptr &&
                            std::ranges::any_of(reads, [](const Read* read) {
                              return read->options.format != Format::Csv &&
                                     read->options.on_unmapped == OnUnmapped::Carry;
                            });
  choose_columns(binder, spec, input, *write);
  check_format(binder, request);
  choose_destinations(binder, input, reads, *write);

  const Schema names = with_mapped_names(input.schema, *write, binder.plan().columns);
  if (spec.split) PartNames::of(spec.path.text, spec.split->naming);
  if (spec.split && spec.split->group_key) {
    write->group_key = binder.field(names, *spec.split->group_key, "group_key").id;
    // Groups are runs of rows, which pieces taken as they finish would tear apart.
    write->any_row_order = false;
  }
  const Field* origin = input.schema.find_hidden(hidden_name::kOrigin);
  if (origin != nullptr && may_refuse_values(request)) write->origin = origin->id;

  FailureSite site;
  if (write->can_fail())
    site = binder.failure_site(input, "output:" + binder.name(), kJoinCollision);
  if (!spec.sort_order.empty()) add_sort(binder, spec.sort_order, "sort_order", names, input);
  if (write->any_row_order) {
    input.order = input.order.dropped(binder.loss("takes rows in any order", "remove `row_order`"));
  }
  input.step = binder.add(std::move(write), {input.step}, std::move(site));
  return input;
}

}  // namespace headrace

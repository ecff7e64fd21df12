#include "plan/bind/source/source.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "column/widening.h"
#include "delta/snapshot.h"
#include "format/adaptation.h"
#include "format/file_format.h"
#include "format/key_paths.h"
#include "format/memory_table.h"
#include "format/typed/conform.h"
#include "format/typed/stored_form.h"
#include "plan/steps/read.h"
#include "storage/stores.h"

namespace headrace {
namespace {

/// What a file, or a table in memory, says of its columns.
struct Listing {
  const std::string& name;
  const std::vector<StoredColumn>& columns;
};

/// Gathers what the files say, one file at a time.
class ColumnGatherer {
 public:
  ColumnGatherer(const Binder& binder, std::span<const std::string> folder_keys,
                 ReadOptions& options)
      : binder_(binder), folder_keys_(folder_keys), options_(options) {
    for (const ColumnSpec& spec : options.columns) {
      declared_.insert(spec.name_in_file());
      taken_.insert(spec.name.text);
    }
  }

  void add(const Listing& file) {
    std::unordered_map<std::string_view, const StoredColumn*> by_name;
    for (const StoredColumn& column : file.columns) {
      if (by_name.emplace(column.name, &column).second) continue;
      fault(
          formatted("{} has two columns named `{}`", printable(file.name), printable(column.name)))
          .raise();
    }
    for (const ColumnSpec& spec : options_.columns) {
      const auto found = by_name.find(spec.name_in_file());
      check_declared(file, spec, found != by_name.end() ? found->second : nullptr);
    }
    for (const StoredColumn& column : file.columns) {
      if (is_declared(column.name) || takes_undeclared(file, column.name)) add_column(file, column);
    }
    ++files_;
  }

  /// The declared names, then those that earlier files gave.
  std::vector<std::string> known_names() const {
    std::vector<std::string> names;
    for (const ColumnSpec& spec : options_.columns) {
      if (!std::ranges::contains(folder_keys_, spec.name_in_file()))
        names.push_back(spec.name_in_file());
    }
    for (const Found& column : found_) names.push_back(column.name);
    return names;
  }

  void finish() {
    for (ColumnSpec& spec : options_.columns) {
      const auto place = places_.find(spec.name_in_file());
      if (place == places_.end()) continue;
      const Found* const found = &found_[place->second];
      spec.lacking = found->lacking;
      if (found->differs) continue;
      spec.stored = found->type;
      const Type known = spec.multiple ? found->type.element() : found->type;
      spec.type = completed(spec.type, spec.default_text ? with_room_for_default(known) : known);
    }
    for (const Found& column : found_) {
      if (is_declared(column.name)) continue;
      const Type type = column.lacking.empty() ? column.type : Type{Kind::Any};
      options_.columns.push_back({.name = {column.name, binder_.node().span},
                                  .type = type.with_nulls(column.nullable || column.files < files_),
                                  .stored = column.type,
                                  .lacking = column.lacking,
                                  .literal_name = looks_like_path(column.name)});
    }
    options_.on_unmapped = OnUnmapped::Drop;
  }

 private:
  struct Found {
    std::string name;
    Type type;
    std::string first_file;  ///< The first that gave it that kind.
    std::string lacking = {};
    bool nullable = false;
    bool differs = false;
    std::size_t files = 0;
  };

  Diagnostic fault(std::string message, const Span* span = nullptr) const {
    return Diagnostic::error("E462", std::move(message))
        .at(span != nullptr ? *span : binder_.node().span)
        .exits(ExitCode::Io);
  }

  bool is_declared(const std::string& name) const { return declared_.contains(name); }

  bool takes_undeclared(const Listing& file, const std::string& name) const {
    if (options_.on_unmapped == OnUnmapped::Reject && !std::ranges::contains(folder_keys_, name)) {
      fault(formatted("{} has a column `{}`, which `{}` does not declare", printable(file.name),
                      printable(name), binder_.name()))
          .help("declare it, or change `on_unmapped`")
          .raise();
    }
    // A declared column may have taken its name.
    return options_.on_unmapped == OnUnmapped::Carry && !taken_.contains(name);
  }

  /// `place` is null if the file lacks the column.
  void check_declared(const Listing& file, const ColumnSpec& spec,
                      const StoredColumn* place) const {
    const std::string& name = spec.name_in_file();
    if (std::ranges::contains(folder_keys_, name)) return;
    if (place == nullptr) {
      if (spec.type.nullable || spec.default_text) return;
      fault(formatted("{} has no column `{}`", printable(file.name), printable(name)),
            &spec.name.span)
          .suggest(name, names_of(file.columns))
          .help("if some files lack it, make its type nullable or give it a `default`")
          .raise();
    }
    if (!place->lacking.empty() || can_conform(place->type, spec)) return;
    fault(formatted("`{}` is declared {}{}, but in {} it is {}", printable(name),
                    spec.multiple ? "as several of " : "",
                    spec.type.has_members() ? printable(describe(spec.type))
                                            : std::string(kind_name(spec.type.kind)),
                    printable(file.name), printable(describe(place->type))),
          &spec.name.span)
        .help("declare the file's type, and convert the column in a Transform")
        .raise();
  }

  void add_column(const Listing& file, const StoredColumn& column) {
    const auto [place, is_new] = places_.try_emplace(column.name, found_.size());
    if (is_new) found_.push_back({column.name, Type(), file.name});
    Found* const known = &found_[place->second];
    known->nullable |= column.type.nullable;
    ++known->files;
    if (known->lacking.empty()) known->lacking = column.lacking;
    if (!known->lacking.empty()) return;
    const std::optional<Type> both = wider_type(known->type, column.type);
    if (!both && !is_declared(column.name)) raise_conflict(*known, file, column.type);
    // Declared columns may differ from file to file. What is written for them is then the default.
    known->differs |= !both;
    if (!both) return;
    if (both->kind != known->type.kind) known->first_file = file.name;
    known->type = *both;
  }

  [[noreturn]] void raise_conflict(const Found& known, const Listing& file, Type type) const {
    fault(formatted("`{}` is {} in {}, but {} in {}", printable(known.name),
                    printable(describe(type)), printable(file.name),
                    printable(describe(known.type)), printable(known.first_file)))
        .help(
            "declare it in the Source's `schema`, with a type that holds both, such as `float` "
            "or `any`")
        .raise();
  }

  const Binder& binder_;
  std::span<const std::string> folder_keys_;
  ReadOptions& options_;
  /// The declared columns' names in the files, and in the job.
  std::unordered_set<std::string> declared_;
  std::unordered_set<std::string> taken_;
  std::vector<Found> found_;
  std::unordered_map<std::string, std::size_t> places_;  // In `found_`.
  std::size_t files_ = 0;
};

/// Opens several files at a time, as that is mostly waiting. Each future is ready, and holds its
/// file's columns or its fault.
std::vector<std::future<std::vector<StoredColumn>>> read_schemas(
    std::span<const InputFile* const> files, const FileFormat& format) {
  constexpr std::size_t kMaxThreads = 8;
  constexpr std::size_t kFilesPerThread = 4;
  std::vector<std::packaged_task<std::vector<StoredColumn>()>> tasks;
  std::vector<std::future<std::vector<StoredColumn>>> schemas;
  FilesAhead ahead(files.size(), [&](std::size_t i) { return first_look(*files[i], true); });
  for (std::size_t i = 0; i < files.size(); ++i) {
    const auto read = [&, i] {
      ahead.reach(i);
      return format.read_schema(*files[i]);
    };
    schemas.push_back(tasks.emplace_back(read).get_future());
  }
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < tasks.size(); i = next++) tasks[i]();
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(files.size() / kFilesPerThread, kMaxThreads))
    helpers.push_back(std::async(work));
  work();
  return schemas;
}

}  // namespace

void add_stored_columns(const Binder& binder, std::span<const PlannedFile> files,
                        std::span<const std::string> folder_keys, ReadOptions& options) {
  if (options.columns.empty()) {
    options.on_unmapped = OnUnmapped::Carry;
    const std::vector<Diagnostic>& missing = binder.plan().missing_inputs;
    if (files.empty()) {
      Diagnostic error =
          missing.empty() ? Diagnostic::error("E216", formatted("`{}` has no file", binder.name()))
                                .at(binder.node().span)
                          : missing.back();
      error.note("with neither a file nor a `schema`, the columns are not known").raise();
    }
  }
  ColumnGatherer gatherer(binder, folder_keys, options);
  // With nothing but empty files, the first is refused, as it is no such file.
  const bool has_data = !std::ranges::all_of(files, is_empty_part, &PlannedFile::input);
  std::vector<const InputFile*> inputs;
  for (const PlannedFile& each : files) {
    if (!has_data || !is_empty_part(each.input)) inputs.push_back(&each.input);
  }
  // Only so many schemas are held at once.
  constexpr std::size_t kWave = 128;
  for (const auto wave : std::views::chunk(inputs, kWave)) {
    for (auto&& [input, schema] : std::views::zip(wave, read_schemas(wave, *options.format))) {
      std::vector<StoredColumn> columns = schema.get();
      respell(columns, gatherer.known_names(), input->name);
      gatherer.add({input->name, columns});
    }
  }
  gatherer.finish();
}

void add_table_columns(const Binder& binder, const MemoryTable& table, ReadOptions& options) {
  const MemoryTable::Shape& shape = table.shape();
  if (!shape.settled.empty()) {
    options.columns = shape.settled;
    options.on_unmapped = shape.has_undeclared ? OnUnmapped::Carry : OnUnmapped::Drop;
    return;
  }
  if (options.columns.empty()) options.on_unmapped = OnUnmapped::Carry;
  const std::size_t declared = options.columns.size();
  ColumnGatherer gatherer(binder, {}, options);
  gatherer.add({shape.parts.front().name, shape.stored});
  gatherer.finish();
  for (std::size_t i = 0; i < options.columns.size(); ++i) {
    ColumnSpec& spec = options.columns[i];
    const auto implied =
        std::ranges::find(shape.implied, spec.name_in_file(), &ColumnSpec::name_in_file);
    if (implied == shape.implied.end()) continue;
    spec.type = i < declared ? completed(spec.type, implied->type) : implied->type;
    if (i < declared) continue;
    spec.date_formats = implied->date_formats;
    spec.precision = implied->precision;
    spec.inferred = implied->inferred;
  }
}

void add_logged_columns(const Binder& binder, const delta::Snapshot& table, ReadOptions& options) {
  if (options.columns.empty()) options.on_unmapped = OnUnmapped::Carry;
  std::vector<StoredColumn> columns;
  columns.reserve(table.schema.columns.size());
  for (const delta::TableColumn& column : table.schema.columns)
    columns.push_back({column.name, column.type, column.lacking});
  for (ColumnSpec& spec : options.columns) {
    if (const delta::TableColumn* const meant = table.schema.find(spec.name_in_file()))
      spec.source_name = meant->name;
  }
  ColumnGatherer gatherer(binder, {}, options);
  gatherer.add({table.shown(), columns});
  gatherer.finish();
  for (ColumnSpec& spec : options.columns) {
    // A file lacks the columns that came after it, and may store a type in another way.
    spec.optional |= std::exchange(spec.stored, {}).has_value();
  }
}

void refuse_lacking_types(const Plan& plan) {
  for (const StepId id : plan.schedule) {
    const Read* const read = plan.steps[id].as<Read>();
    for (std::size_t i = 0; read != nullptr && i < read->fields.size(); ++i) {
      const ColumnSpec& spec = read->options.columns[i];
      if (spec.lacking.empty()) continue;
      if (!read->built.contains(read->fields[i].id)) continue;
      Diagnostic::error("E462",
                        formatted("`{}` needs the column `{}`, but Headrace lacks its type: {}",
                                  plan.nodes[plan.steps[id].node].name, printable(spec.name.text),
                                  printable(spec.lacking)))
          .at(spec.name.span)
          .help(
              "list it in the Sink's `exclude`, or give the Source a `schema` without it and "
              "`on_unmapped: {mode: drop}`")
          .raise();
    }
  }
}

}  // namespace headrace

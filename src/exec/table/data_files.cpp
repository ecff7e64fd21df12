#include "exec/table/data_files.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/uuid.h"
#include "delta/evolution.h"
#include "delta/json.h"
#include "delta/statistics.h"
#include "format/partition_names.h"

namespace headrace {
namespace {

Value partition_values(const NewDataFile& file, const delta::Snapshot& table,
                       const delta::TableSchema& schema) {
  Value::Map values;
  for (const FolderKey& folder : folder_keys(file.keyed_path, "")) {
    const delta::TableColumn& column = *schema.find(schema.partition_columns.at(values.size()));
    const auto refuse = [&](std::string_view why) {
      return delta::misfit(table,
                           formatted("its partition column `{}` {}", printable(column.name), why));
    };
    if (folder.value == "") {
      refuse("would have an empty text, which Delta reads as null")
          .help("make it null, or another text, in a Transform")
          .raise();
    }
    if (!folder.value && column.nulls.is_required) refuse("may not be null").raise();
    const std::optional<Value> value =
        delta::parse_partition_value(folder.value ? Value(*folder.value) : Value(), column.type);
    if (!value) {
      refuse(formatted("is {}, which cannot hold `{}`", describe(column.type),
                       printable(*folder.value)))
          .raise();
    }
    values.emplace_back(column.name, delta::partition_text(*value));
  }
  return Value(std::move(values));
}

}  // namespace

void NewDataFiles::discard() noexcept {
  if (may_be_named_) return;
  for (const NewDataFile& file : files_) discard_file(file.real_path);
  files_.clear();
}

void NewDataFiles::add_to(delta::Commit& commit, const delta::Snapshot& table,
                          const delta::TableSchema& schema, std::span<const Name> key) const {
  for (const NewDataFile& file : files_) {
    commit.add(file.path, file.size, partition_values(file, table, schema),
               delta::statistics_text(table, file.statistics, key));
  }
}

bool NewDataFiles::try_publish(const delta::Commit& commit, const delta::Snapshot& table,
                               const RunOptions& options) {
  constexpr unsigned kMostAttempts = 100;
  constexpr unsigned kMillisPerAttempt = 5;
  const delta::Staging staging{options.spill_dir, options.interrupted};
  check_interrupted(options.interrupted);
  may_be_named_ = true;
  try {
    may_be_named_ = commit.try_publish(staging);
  } catch (const Error& error) {
    Diagnostic(error.diagnostic())
        .note(formatted("if the log of {} has a version {}, that may be this run's", table.shown(),
                        table.version + 1))
        .raise();
  }
  if (!may_be_named_) {
    if (++attempts_ == kMostAttempts)
      raise_conflict(table, formatted("it was first {} times", attempts_));
    std::this_thread::sleep_for(
        std::chrono::milliseconds(random_words()[0] % (attempts_ * kMillisPerAttempt)));
    return false;
  }
  try {
    delta::checkpoint_if_due(table, staging);
  } catch (const Error& error) {
    options.warn(
        Diagnostic::warning("W650", formatted("{} has the commit, but no checkpoint of it: {}",
                                              table.shown(), error.diagnostic().message)));
  }
  return true;
}

void raise_conflict(const delta::Snapshot& table, std::string_view how) {
  Diagnostic::error(
      "E652", formatted("another writer has changed the Delta table {}: {}", table.shown(), how))
      .note("this run has committed nothing to it")
      .help("run the job again")
      .exits(ExitCode::Io)
      .raise();
}

std::shared_ptr<const delta::Snapshot> load_successor(const delta::Snapshot& table) {
  auto latest = std::make_shared<const delta::Snapshot>(delta::load_snapshot(table.root));
  const bool is_same_table = !table.exists() || delta::text_in(latest->metadata, "id") ==
                                                    delta::text_in(table.metadata, "id");
  if (latest->version <= table.version || !is_same_table)
    raise_conflict(table, "it was removed or made anew");
  return latest;
}

}  // namespace headrace

#include "delta/commit.h"

#include <algorithm>

#include "base/clock.h"
#include "base/uuid.h"
#include "column/print.h"
#include "delta/checkpoint.h"
#include "delta/features.h"
#include "delta/json.h"
#include "delta/ledger.h"
#include "format/file_format.h"
#include "format/partition_names.h"
#include "storage/output_transaction.h"
#include "storage/regex.h"

namespace headrace::delta {
namespace {

struct VersionTaken : std::exception {};

/// A file of the log appears whole. It is staged outside the log, in which other readers would
/// not expect it, and needs no lock.
void put_in_log(const std::string& root, std::string_view name, const Staging& staging,
                const std::function<void(const WriteFile&)>& fill, bool may_replace) {
  const std::unique_ptr<OutputTransaction> transaction =
      begin_transaction(staging.scratch_folder, staging.interrupted);
  const std::string path = log_path(root, name);
  std::unique_ptr<StagedFile> file = transaction->stage(path_in(real_path(root), ""), path, {});
  fill(file->file());
  file->close();
  OutputTransaction::Placement placement{file->shared_path(), real_path(path), path};
  if (!may_replace) placement.if_taken = [](auto& /*taken*/) { throw VersionTaken(); };
  transaction->commit({&placement, 1}, {}, {});
}

}  // namespace

Commit::Commit(const Snapshot& base, std::string_view operation, std::string_view mode,
               bool changes_rows)
    : base_(base), changes_rows_(changes_rows), millis_(wall_clock_nanos() / 1'000'000) {
  Value::Map parameters;
  if (!mode.empty()) parameters.emplace_back("mode", Value(mode));
  append("commitInfo", object({{"timestamp", Value(millis_)},
                               {"operation", Value(operation)},
                               {"operationParameters", object(std::move(parameters))},
                               {"engineInfo", Value("Headrace/" HEADRACE_VERSION)}}));
}

void Commit::set_schema(const TableSchema& schema) {
  if (Value protocol = protocol_for(base_, schema); !protocol.is_null())
    append("protocol", std::move(protocol));
  const Value format = object({{"provider", Value(lake_format().name)}, {"options", object({})}});
  const Value metadata = base_.exists() ? base_.metadata
                                        : object({{"id", Value(UuidSeries().first())},
                                                  {"format", format},
                                                  {"createdTime", Value(millis_)},
                                                  {"configuration", object({})}});
  const Value::Array keys(schema.partition_columns.begin(), schema.partition_columns.end());
  append("metaData", with_member(with_member(metadata, "schemaString", Value(to_json(schema.json))),
                                 "partitionColumns", Value(keys)));
}

void Commit::add(std::string_view path, std::uint64_t size, Value partition_values,
                 std::string statistics) {
  const std::int64_t newest = base_.files.empty() ? 0 : base_.files.back().modified_millis;
  append("add", object({{"path", Value(percent_encoded(path))},
                        {"partitionValues", std::move(partition_values)},
                        {"size", number(size)},
                        // Later than all others, so that files are in the sequence of commits.
                        {"modificationTime",
                         Value(std::max(millis_ - 1, newest) + (newest < INT64_MAX ? 1 : 0))},
                        {"dataChange", Value(changes_rows_)},
                        {"stats", Value(std::move(statistics))}}));
}

void Commit::remove(const DataFile& file) {
  // Both mean null, but `deltalake` cannot put a null here into a checkpoint.
  Value::Map partition = entries_of(member(file.action, "partitionValues"));
  for (auto& [name, value] : partition) {
    if (value.is_null()) value = Value("");
  }
  append("remove", object({{"path", member(file.action, "path")},
                           {"deletionTimestamp", Value(millis_)},
                           {"dataChange", Value(changes_rows_)},
                           {"extendedFileMetadata", Value(true)},
                           {"partitionValues", object(std::move(partition))},
                           {"size", number(file.size)}}));
}

void Commit::set_transaction(std::string application, std::int64_t version) {
  append("txn", object({{"appId", Value(std::move(application))},
                        {"version", Value(version)},
                        {"lastUpdated", Value(millis_)}}));
}

void Commit::append(std::string_view kind, Value body) {
  lines_ += to_json(object({{std::string(kind), std::move(body)}})) + '\n';
}

bool Commit::try_publish(const Staging& staging) const {
  try {
    put_in_log(
        base_.root, commit_name(base_.version + 1), staging,
        [&](const WriteFile& file) { file.write(lines_); }, /*may_replace=*/false);
    return true;
  } catch (const VersionTaken&) {
    return false;
  }
}

std::string plain_path(std::string_view path) {
  const auto needs_escape = [](char byte) { return percent_encoded({&byte, 1}).size() > 1; };
  std::string plain;
  for (std::size_t end = 0; (end = path.find('/')) != std::string_view::npos;
       path.remove_prefix(end + 1)) {
    constexpr std::size_t kMostKept = 200;
    const std::string_view given = path.substr(0, end);
    std::string folder(given);
    std::ranges::replace_if(folder, needs_escape, '-');
    plain += folder == given
                 ? folder
                 : formatted("{}-{:016x}", folder.substr(0, kMostKept), stable_hash(given));
    plain += '/';
  }
  return plain + std::string(path);
}

void checkpoint_if_due(const Snapshot& base, const Staging& staging) {
  if (!is_checkpoint_due(base, base.version + 1)) return;
  const Snapshot table = load_snapshot(base.root, base.version + 1);
  std::uint64_t actions = 0;
  const auto fill = [&](const WriteFile& file) {
    actions = write_checkpoint(table, [&](std::string_view bytes) { file.write(bytes); });
  };
  try {
    put_in_log(table.root, checkpoint_name(table.version), staging, fill, /*may_replace=*/false);
  } catch (const VersionTaken&) {
    return;
  }
  const Value pointer = object({{"version", Value(table.version)}, {"size", number(actions)}});
  put_in_log(
      table.root, "_last_checkpoint", staging,
      [&](const WriteFile& file) { file.write(to_json(pointer)); }, /*may_replace=*/true);
}

std::string data_file_naming(std::string_view run_id, unsigned series) {
  return formatted("part-headrace-{}-{:03}-{{seq:06}}{}", run_id, series,
                   lake_format().extensions.front().ending);
}

bool is_own_data_name(std::string_view name) {
  static const auto kStem = compile_regex(R"(part-headrace-[0-9a-f-]{36}-\d{3,}-\d{6,})");
  return extension_of(name) == lake_format().extensions.front().ending &&
         kStem->is_all_of(stem_of(name));
}

}  // namespace headrace::delta

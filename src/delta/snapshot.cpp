#include "delta/snapshot.h"

#include <algorithm>
#include <ranges>

#include "base/address.h"
#include "column/parse.h"
#include "column/print.h"
#include "delta/checkpoint.h"
#include "delta/features.h"
#include "delta/json.h"
#include "delta/log.h"
#include "format/file_format.h"
#include "format/partition_names.h"
#include "storage/stores.h"

namespace headrace::delta {
namespace {

/// Keeps the latest action on each thing.
class Replay {
 public:
  explicit Replay(Snapshot& snapshot) : snapshot_(snapshot) {}

  void apply(std::string_view kind, const Value& body) {
    if (kind == "add" || kind == "remove") apply_to_file(kind, body);
    if (kind == "protocol") snapshot_.protocol = body;
    if (kind == "metaData") snapshot_.metadata = body;
    if (kind == "txn") snapshot_.transactions[std::string(text_in(body, "appId"))] = body;
  }

  void finish() {
    if (snapshot_.protocol.is_null() || snapshot_.metadata.is_null())
      unreadable_table(snapshot_.root, "its log lacks the `protocol` or the `metaData`").raise();
    check_readable(snapshot_);
    read_schema();
    for (auto& [path, action] : live_) {
      const std::int64_t size = number_in(action, "size").value_or(0);
      if (size <= 0)
        unreadable_table(snapshot_.root, formatted("{} has no size", printable(path))).raise();
      snapshot_.files.push_back({path, static_cast<std::uint64_t>(size),
                                 number_in(action, "modificationTime").value_or(0),
                                 std::move(action)});
    }
    std::ranges::stable_sort(snapshot_.files, {}, &DataFile::modified_millis);
  }

 private:
  void apply_to_file(std::string_view kind, const Value& body) {
    std::string path = decoded_path(text_in(body, "path"));
    if (path.empty() || path.contains('\0'))
      unreadable_table(snapshot_.root, formatted("an `{}` action has no path", kind)).raise();
    const bool adds = kind == "add";
    (adds ? snapshot_.tombstones : live_).erase(path);
    (adds ? live_ : snapshot_.tombstones).insert_or_assign(std::move(path), body);
  }

  void read_schema() {
    const Value& metadata = snapshot_.metadata;
    if (const auto provider = text_in(member(metadata, "format"), "provider");
        provider != lake_format().name) {
      unreadable_table(snapshot_.root, formatted("its files are `{}`", printable(provider)))
          .raise();
    }
    std::vector<std::string> keys;
    for (const Value& name : items_in(metadata, "partitionColumns")) keys.push_back(to_text(name));
    std::optional<TableSchema> schema = parse_schema(text_in(metadata, "schemaString"), keys);
    if (!schema) unreadable_table(snapshot_.root, "its schema is malformed").raise();
    snapshot_.schema = *std::move(schema);
  }

  Snapshot& snapshot_;
  std::map<std::string, Value> live_;
};

/// Reads "interval 1 week", "interval 1 day 12 hours" or "7 days".
std::optional<std::int64_t> parse_interval(std::string_view text) {
  constexpr std::pair<std::string_view, std::int64_t> kUnits[] = {
      {"millisecond", 1},  {"second", 1000},    {"minute", 60'000},
      {"hour", 3'600'000}, {"day", 86'400'000}, {"week", 604'800'000}};
  constexpr std::int64_t kMostCount = 1'000'000'000;
  std::vector<std::string> words;
  for (const auto word : std::views::split(text, ' ')) {
    if (!word.empty()) words.push_back(lower_case(std::string_view(word)));
  }
  std::erase(words, "interval");
  if (words.empty() || words.size() % 2 != 0 || words.size() > 2 * std::size(kUnits)) return {};
  std::int64_t millis = 0;
  for (std::size_t i = 0; i < words.size(); i += 2) {
    if (words[i + 1].ends_with('s')) words[i + 1].pop_back();
    const std::int64_t count = parse_int(words[i]).value_or(-1);
    const auto* const unit =
        std::ranges::find(kUnits, words[i + 1], [](auto each) { return each.first; });
    if (count < 0 || count > kMostCount || unit == std::ranges::end(kUnits)) return {};
    millis += count * unit->second;
  }
  return millis;
}

std::string shown_root(std::string_view root) {
  return printable(root.substr(0, std::max<std::size_t>(root.size(), 2) - 1), 1000);
}

}  // namespace

std::string_view Snapshot::setting(std::string_view key) const {
  return text_in(member(metadata, "configuration"), key);
}

std::int64_t Snapshot::retention_millis() const {
  constexpr std::string_view kKey = "delta.deletedFileRetentionDuration";
  const std::string_view text = setting(kKey);
  if (const auto millis = parse_interval(text.empty() ? "1 week" : text)) return *millis;
  unreadable_table(root, formatted("its `{}` is `{}`", kKey, printable(text))).raise();
}

std::string Snapshot::shown() const { return shown_root(root); }

InputFile Snapshot::input_of(const DataFile& file) const {
  const std::string path = path_in(root, file.path);
  // Whoever can write to a bucket must not thereby choose what else is read.
  const bool is_elsewhere = is_address(root) ? root_of(path) != root_of(root) : is_address(path);
  if (is_elsewhere || (!is_address(file.path) && file.path.contains("://"))) {
    unreadable_table(root, formatted("its file {} lies in another store",
                                     printable(shown_address(file.path), 1000)))
        .raise();
  }
  return select_unchanging(path, path, file.size);
}

Value Snapshot::partition_value(const DataFile& file, const TableColumn& column) const {
  const Value& text = member(member(file.action, "partitionValues"), column.name);
  if (std::optional<Value> value = parse_partition_value(text, column.type))
    return *std::move(value);
  unreadable_table(root, formatted("{} has `{}` for the partition column `{}`, which is {}",
                                   printable(file.path, 1000), printable(to_text(text)),
                                   printable(column.name), describe(column.type)))
      .raise();
}

Snapshot load_snapshot(const std::string& root, std::optional<std::int64_t> version) {
  const RememberedListings remembering;
  const LogListing log(root);
  Snapshot snapshot{root, version.value_or(log.latest()), !version};
  if (log.latest() < 0) return {root};
  if (snapshot.version > log.latest()) {
    unreadable_table(root, formatted("it has no version {}, as its latest is {}", snapshot.version,
                                     log.latest()))
        .raise();
  }
  Replay replay(snapshot);
  const OnAction apply = std::bind_front(&Replay::apply, &replay);
  std::int64_t first = 0;
  if (auto after = log.checkpoints.upper_bound(snapshot.version);
      after != log.checkpoints.begin()) {
    const auto& [at, parts] = *--after;
    for (const InputFile& part : select_log_files(root, parts)) read_checkpoint(root, part, apply);
    first = at + 1;
  }
  const auto commits =
      std::ranges::subrange(std::ranges::lower_bound(log.commits, first),
                            std::ranges::upper_bound(log.commits, snapshot.version));
  // A listing may miss a commit that comes while it is made, so only a look can show a gap.
  constexpr std::int64_t kMostUnlisted = 64;
  const bool lacks_start = first == 0 && !std::ranges::binary_search(log.commits, 0) &&
                           !file_status(log_path(root, commit_name(0)));
  if (lacks_start || snapshot.version - first - std::ssize(commits) >= kMostUnlisted) {
    if (log.has_v2_checkpoint) raise_lacking_feature(snapshot, "read", "v2Checkpoint");
    unreadable_table(root, formatted("its log no longer has all of version {}", snapshot.version))
        .raise();
  }
  read_commits(root, std::ranges::to<std::vector>(std::views::iota(first, snapshot.version + 1)),
               apply);
  replay.finish();
  return snapshot;
}

Diagnostic unreadable_table(std::string_view root, std::string_view why) {
  return Diagnostic::error("E650",
                           formatted("cannot read the Delta table {}: {}", shown_root(root), why))
      .exits(ExitCode::Io);
}

Diagnostic missing_table(std::string_view root) {
  return unreadable_table(root, "there is none, as no `_delta_log` there has a commit");
}

std::string decoded_path(std::string_view uri) {
  constexpr std::string_view kFile = "file:";
  constexpr std::string_view kHadoopS3 = "s3a://";
  if (uri.starts_with(kHadoopS3)) return "s3://" + percent_decoded(uri.substr(kHadoopS3.size()));
  if (uri.starts_with(kFile) && uri.substr(kFile.size()).starts_with('/')) {
    uri.remove_prefix(kFile.size());
    while (uri.starts_with("//")) uri.remove_prefix(1);
  }
  return percent_decoded(uri);
}

}  // namespace headrace::delta

#include "delta/features.h"

#include <algorithm>

#include "base/address.h"
#include "column/print.h"
#include "delta/json.h"

namespace headrace::delta {
namespace {

/// From these versions on, a protocol lists its features.
constexpr std::int64_t kListingReader = 3;
constexpr std::int64_t kListingWriter = 7;

constexpr std::string_view kColumnMapping = "columnMapping";
constexpr std::string_view kNoZone = "timestampNtz";

/// Before that, a writer's version implies each of these up to itself.
constexpr std::pair<std::string_view, std::int64_t> kImplied[] = {
    {"appendOnly", 2},       {"invariants", 2},   {"checkConstraints", 3}, {"changeDataFeed", 4},
    {"generatedColumns", 4}, {kColumnMapping, 5}, {"identityColumns", 6}};

std::vector<std::string> features_of(const Value& protocol, bool for_writers) {
  const std::int64_t version =
      number_in(protocol, for_writers ? "minWriterVersion" : "minReaderVersion").value_or(1);
  const std::int64_t listing = for_writers ? kListingWriter : kListingReader;
  if (version > listing)
    return {formatted("{} version {}", for_writers ? "writer" : "reader", version)};
  std::vector<std::string> names;
  for (const Value& name : items_in(protocol, for_writers ? "writerFeatures" : "readerFeatures"))
    names.push_back(to_text(name));
  if (version == listing) return names;
  if (!for_writers && version == 2) names.emplace_back(kColumnMapping);
  for (const auto& [name, since] : kImplied) {
    if (for_writers && version >= since) names.emplace_back(name);
  }
  return names;
}

bool maps_columns(const Snapshot& table) {
  const std::string mode = lower_case(table.setting("delta.columnMapping.mode"));
  return !mode.empty() && mode != "none";
}

bool can_read(const Snapshot& table, std::string_view feature) {
  if (feature == kColumnMapping) return !maps_columns(table);
  return feature == kNoZone || feature == "vacuumProtocolCheck";
}

bool can_write(const Snapshot& table, std::string_view feature, Change change) {
  // Upkeep changes no row, so no rule about rows stands in its way.
  const auto is_unused = [&](std::string_view key) {
    return change == Change::Upkeep || !has_field_metadata(table.schema.json, key);
  };
  if (feature == "appendOnly")
    return change == Change::Append || change == Change::Upkeep || !table.is_on("delta.appendOnly");
  if (feature == "changeDataFeed")
    return change != Change::Merge || !table.is_on("delta.enableChangeDataFeed");
  if (feature == "invariants") return is_unused("delta.invariants");
  if (feature == "generatedColumns") return is_unused("delta.generationExpression");
  if (feature == "identityColumns") return is_unused("delta.identity.");
  if (feature != "checkConstraints") return can_read(table, feature);
  return change == Change::Upkeep ||
         std::ranges::none_of(
             entries_of(member(table.metadata, "configuration")),
             [](const auto& each) { return each.first.starts_with("delta.constraints."); });
}

bool has_clock_time(const Type& type) {
  return (type.kind == Kind::DateTime && type.zone == Zone::None) ||
         std::ranges::any_of(type.members(), has_clock_time, &Member::type);
}

Value with_no_zone(const std::vector<std::string>& features) {
  Value::Array names(features.begin(), features.end());
  names.emplace_back(kNoZone);
  return Value(std::move(names));
}

}  // namespace

void check_readable(const Snapshot& table) {
  for (const std::string& feature : features_of(table.protocol, false)) {
    if (!can_read(table, feature)) raise_lacking_feature(table, "read", feature);
  }
}

void check_writable(const Snapshot& table, Change change) {
  if (scheme_of(table.root) == Scheme::Gcs) {
    Diagnostic::error("E651",
                      formatted("cannot write the Delta table {}: in GCS, Headrace cannot keep "
                                "a commit from replacing another",
                                table.shown()))
        .help("write the table to S3, Azure or a disk")
        .raise();
  }
  for (const std::string& feature : features_of(table.protocol, true)) {
    if (!can_write(table, feature, change)) raise_lacking_feature(table, "write", feature);
  }
}

void raise_lacking_feature(const Snapshot& table, std::string_view verb, std::string_view feature) {
  Diagnostic error =
      Diagnostic::error("E651", formatted("cannot {} the Delta table {}: it uses the feature `{}`",
                                          verb, table.shown(), printable(feature)));
  if (feature == "appendOnly") error.help("use `mode: append`").raise();
  if (feature == "changeDataFeed") error.note("a merge would have to record its changes there");
  error.help("drop the feature with the tool that set it, or copy the rows to a table without it")
      .raise();
}

Value protocol_for(const Snapshot& table, const TableSchema& schema) {
  const Value first = object({{"minReaderVersion", number(1)}, {"minWriterVersion", number(2)}});
  const std::vector<std::string> for_writers = features_of(table.protocol, true);
  if (std::ranges::none_of(schema.columns, has_clock_time, &TableColumn::type) ||
      std::ranges::contains(for_writers, kNoZone))
    return table.exists() ? Value() : first;
  std::vector<std::string> for_readers = features_of(table.protocol, false);
  if (std::ranges::contains(for_writers, kColumnMapping) &&
      !std::ranges::contains(for_readers, kColumnMapping))
    for_readers.emplace_back(kColumnMapping);
  return object({{"minReaderVersion", Value(kListingReader)},
                 {"minWriterVersion", Value(kListingWriter)},
                 {"readerFeatures", with_no_zone(for_readers)},
                 {"writerFeatures", with_no_zone(for_writers)}});
}

}  // namespace headrace::delta

// Fills `Read::skipped_files` with the files whose folders or statistics show that no row can pass
// the filters.
#include <algorithm>

#include "cxl/evaluate.h"
#include "delta/statistics.h"
#include "format/typed/conform.h"
#include "plan/estimate/range_test.h"
#include "plan/rewrite/rules.h"
#include "plan/steps/aggregate.h"
#include "plan/steps/read.h"

namespace headrace {
namespace {

constexpr std::string_view kSkipFiles = "skip_files";

bool statistics_allow_rows(const Read& read, std::span<const Field> fields, std::size_t file) {
  const delta::FileRanges logged(*read.snapshot, *read.data_files[file]);
  return may_pass_filters(fields, read.filters, [&](std::size_t i) {
    if (i >= read.fields.size()) {
      const Value& key = read.partition_keys[i - read.fields.size()].values[file];
      return ColumnRange{key.is_null(), !key.is_null(), key, key};
    }
    const ColumnSpec& spec = read.options.columns[i];
    const delta::TableColumn* const column = read.snapshot->schema.find(spec.name_in_file());
    return column != nullptr && keeps_values(column->type, spec) ? logged.of(*column)
                                                                 : ColumnRange();
  });
}

/// The files whose keys fail a filter that reads nothing else, or whose statistics fail any.
std::vector<std::size_t> unwanted_files(const Read& read) {
  Batch files(read.file_count);
  for (const Read::PartitionKey& key : read.partition_keys) {
    files.set(key.field.id, Column::of(key.field.type.kind, key.values));
  }
  const ColumnSet keys = files.ids();
  std::vector<std::size_t> unwanted;
  for (const cxl::ExprPtr& filter : read.filters) {
    if (!keys.covers(cxl::columns_read(*filter))) continue;
    RowFailures none;
    const std::vector<Row> passing = cxl::select(*filter, files, none);
    for (Row file = 0; file < read.file_count; ++file) {
      if (!std::ranges::binary_search(passing, file)) unwanted.push_back(read.first_file + file);
    }
  }
  if (read.snapshot) {
    std::vector<Field> fields = read.fields;
    for (const Read::PartitionKey& key : read.partition_keys) fields.push_back(key.field);
    for (std::size_t file = 0; file < read.file_count; ++file) {
      if (!statistics_allow_rows(read, fields, file)) unwanted.push_back(read.first_file + file);
    }
  }
  std::ranges::sort(unwanted);
  unwanted.erase(std::ranges::unique(unwanted).begin(), unwanted.end());
  return unwanted;
}

}  // namespace

std::string_view why_all_rows_are_read(const Plan& plan, const Read& read) {
  if (plan.settings.errors.continues)
    return "under `strategy: continue` their rows may give dead letters";
  if (read.sample_rows) return "the sample counts their rows";
  if (read.min_rows > 0) return "`min_rows` counts their rows";
  const bool counts_files = std::ranges::any_of(plan.steps, [&](const Step& step) {
    const Aggregate* const total = step.as<Aggregate>();
    return total != nullptr && total->per_file && total->is_global() &&
           total->first_file == read.first_file;
  });
  return counts_files ? "an Aggregate gives a total for each file that has rows" : "";
}

void skip_files(Plan& plan) {
  for (const Step& step : plan.steps) {
    Read* const read = step.as<Read>();
    if (read == nullptr || read->filters.empty() || read->file_count == 0) continue;
    if (read->partition_keys.empty() && !read->snapshot) continue;
    std::vector<std::size_t> unwanted = unwanted_files(*read);
    if (unwanted.empty()) continue;
    const std::string files =
        formatted("{} of {}", unwanted.size(), counted(read->file_count, "file"));
    if (const std::string_view why = why_all_rows_are_read(plan, *read); !why.empty()) {
      plan.rewrites.push_back(
          {kSkipFiles, step.node, false, formatted("the filters rule out {}, but {}", files, why)});
      continue;
    }
    read->skipped_files = std::move(unwanted);
    plan.rewrites.push_back({kSkipFiles, step.node, true,
                             formatted("skips {}, whose {} fail the filters", files,
                                       read->snapshot ? "partitions or statistics" : "folders")});
  }
}

}  // namespace headrace

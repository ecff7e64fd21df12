#include "exec/failure/thresholds.h"

#include <algorithm>
#include <array>

#include "exec/failure/rejections.h"
#include "exec/run.h"
#include "exec/source/findings.h"
#include "format/csv/preamble.h"

namespace headrace {
namespace {

struct Share {
  std::uint64_t failed = 0;
  std::uint64_t rows = 0;

  double rate() const { return static_cast<double>(failed) / static_cast<double>(rows); }
  bool exceeds(double limit) const { return rows > 0 && rate() > limit; }
  std::string describe() const {
    return formatted("{} of {} ({:.4g}%)", counted(failed, ""), counted(rows, "row"), 100 * rate());
  }
};

/// Of one Source, or of all.
Share dead_lettered(const Run& run, const LetterPile& letters, std::string_view source) {
  const Plan& plan = run.plan();
  const auto counts = [&](std::optional<NodeId> node) {
    return source.empty() || (node && plan.nodes[*node].name == source);
  };
  Share share;
  for (std::size_t file = 0; file < plan.files.size(); ++file) {
    if (counts(plan.files[file].source)) share.rows += run.sources().rows(file);
  }
  for (const auto& [key, count] : letters.counts) {
    if (counts(key.first)) share.failed += count;
  }
  return share;
}

/// Adds why the first letter was set aside, if letters keep their reasons.
Diagnostic with_first_reason(Diagnostic diagnostic, Run& run, const LetterPile& letters) {
  if (!run.plan().settings.errors.dead_letters.include_reason) return diagnostic;
  std::optional<std::array<std::int64_t, letter::kOrder.size()>> least;
  std::string facts;
  for (const BatchStore::Ticket ticket : letters.batches) {
    const Batch batch = run.rejections().store().get(ticket);
    for (Row row = 0; row < batch.size(); ++row) {
      std::array<std::int64_t, letter::kOrder.size()> place{};
      std::ranges::transform(letter::kOrder, place.begin(),
                             [&](ColumnId id) { return batch[id].values<std::int64_t>()[row]; });
      if (least && *least <= place) continue;
      least = place;
      facts = batch[letter::kFacts].values<Text>()[row];
    }
  }
  ByteWriter line;
  line.append(facts + '\n');
  csv::ScanState state;
  const auto row = csv::first_row_in(line.view(), {',', '"'}, state);
  if (!least || !row) return diagnostic;
  const std::string& field = row->cells[letter::kFieldCell];
  return diagnostic.note(formatted("the first failed{}: {}",
                                   field.empty() ? "" : formatted(" in `{}`", printable(field)),
                                   printable(row->cells[letter::kCauseCell], 300)));
}

std::optional<Diagnostic> too_many(const Share& share, const DeadLetterSettings::RateLimit& limit,
                                   std::string_view code, std::string_view whose) {
  if (!limit.max_rate || share.rows < limit.min_records.value_or(0)) return std::nullopt;
  if (!share.exceeds(*limit.max_rate)) return std::nullopt;
  return Diagnostic::error(
             code, formatted("{}{} were dead-lettered, which is more than the `max_rate` of {}",
                             share.describe(), whose, *limit.max_rate))
      .help("to see those rows, run again with a higher `max_rate`")
      .exits(ExitCode::Data);
}

std::optional<Diagnostic> passed_threshold(const Run& run, const LetterPile& letters) {
  const ErrorSettings& errors = run.plan().settings.errors;
  Share mistyped;
  for (std::size_t file = 0; file < run.plan().files.size(); ++file) {
    mistyped.failed += run.sources().failed_rows(file);
    mistyped.rows += run.sources().rows(file);
  }
  if (errors.type_error_threshold && mistyped.exceeds(*errors.type_error_threshold)) {
    return Diagnostic::error("E368",
                             formatted("{} do not fit their declared types, which is more than the "
                                       "`type_error_threshold` of {}",
                                       mistyped.describe(), *errors.type_error_threshold))
        .help("to see those rows, run again with a higher threshold")
        .exits(ExitCode::Data);
  }

  const DeadLetterSettings& settings = errors.dead_letters;
  for (const DeadLetterSettings::ForSource& each : settings.per_source) {
    DeadLetterSettings::RateLimit limit = each.limit;
    if (!limit.min_records) limit.min_records = settings.limit.min_records;
    if (auto error = too_many(dead_lettered(run, letters, each.source.text), limit, "E316",
                              formatted(" of `{}`", each.source.text)))
      return error;
  }
  return too_many(dead_lettered(run, letters, {}), settings.limit, "E315", {});
}

}  // namespace

void check_thresholds(Run& run, const LetterPile& letters) {
  if (auto error = passed_threshold(run, letters)) {
    with_first_reason(*std::move(error), run, letters).raise();
  }
  // When most rows fail, the job is more likely to be wrong than they are.
  constexpr std::uint64_t kLeastRows = 100;
  const Share share = dead_lettered(run, letters, {});
  if (share.rows < kLeastRows || !share.exceeds(0.5)) return;
  run.warn(with_first_reason(
      Diagnostic::warning("", formatted("most rows failed: {}", share.describe())), run, letters));
}

}  // namespace headrace

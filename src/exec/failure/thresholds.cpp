#include "exec/failure/thresholds.h"

#include "exec/run.h"
#include "exec/source/findings.h"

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

void check_rate(const Share& share, const DeadLetterSettings::RateLimit& limit,
                std::string_view code, std::string_view whose) {
  if (!limit.max_rate || share.rows < limit.min_records.value_or(0)) return;
  if (!share.exceeds(*limit.max_rate)) return;
  Diagnostic::error(code,
                    formatted("{}{} were dead-lettered, which is more than the `max_rate` of {}",
                              share.describe(), whose, *limit.max_rate))
      .help("to see those rows, run again with a higher `max_rate`")
      .exits(ExitCode::Data)
      .raise();
}

}  // namespace

void check_thresholds(const Run& run, const LetterPile& letters) {
  const ErrorSettings& errors = run.plan().settings.errors;
  Share mistyped;
  for (std::size_t file = 0; file < run.plan().files.size(); ++file) {
    mistyped.failed += run.sources().failed_rows(file);
    mistyped.rows += run.sources().rows(file);
  }
  if (errors.type_error_threshold && mistyped.exceeds(*errors.type_error_threshold)) {
    Diagnostic::error("E368",
                      formatted("{} do not fit their declared types, which is more than the "
                                "`type_error_threshold` of {}",
                                mistyped.describe(), *errors.type_error_threshold))
        .help("to see those rows, run again with a higher threshold")
        .exits(ExitCode::Data)
        .raise();
  }

  const DeadLetterSettings& settings = errors.dead_letters;
  for (const DeadLetterSettings::ForSource& each : settings.per_source) {
    DeadLetterSettings::RateLimit limit = each.limit;
    if (!limit.min_records) limit.min_records = settings.limit.min_records;
    check_rate(dead_lettered(run, letters, each.source.text), limit, "E316",
               formatted(" of `{}`", each.source.text));
  }
  check_rate(dead_lettered(run, letters, {}), settings.limit, "E315", {});
}

}  // namespace headrace

#include "exec/failure/thresholds.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "column/print.h"
#include "exec/failure/rejections.h"
#include "exec/memory_shares.h"
#include "exec/run.h"
#include "exec/source/findings.h"
#include "format/file_format.h"
#include "plan/steps/read.h"

namespace headrace {
namespace {

struct FailureRate {
  std::uint64_t failed = 0;
  std::uint64_t rows = 0;

  double rate() const { return static_cast<double>(failed) / static_cast<double>(rows); }
  /// A row may have several letters, but a limit of 1 allows all.
  bool exceeds(double limit) const { return rows > 0 && limit < 1 && rate() > limit; }
  std::string describe() const {
    return formatted("{} of {} ({:.4g}%)", counted(failed, ""), counted(rows, "row"), 100 * rate());
  }
};

/// Counts the letters and rows of the named Source, or of all Sources if the name is empty.
FailureRate dead_lettered(const Run& run, const LetterPile& letters, std::string_view source) {
  const Plan& plan = run.plan();
  const auto counts = [&](std::optional<NodeId> node) {
    return source.empty() || (node && plan.nodes[*node].name == source);
  };
  FailureRate failures;
  for (std::size_t file = 0; file < plan.files.size(); ++file) {
    if (counts(plan.files[file].source)) failures.rows += run.sources().rows(file);
  }
  for (const auto& [key, count] : letters.counts) {
    if (counts(key.first)) failures.failed += count;
  }
  return failures;
}

/// Adds where the first letter of a Source, or of all, failed. If letters keep their reasons, also
/// why.
Diagnostic with_first_reason(Diagnostic diagnostic, Run& run, const LetterPile& letters,
                             std::string_view source = {}) {
  const Plan& plan = run.plan();
  const auto counts = [&](const Column& origins, Row row) {
    if (source.empty() || origins.is_null(row)) return source.empty();
    const Origin origin = Origin::unpack(origins.values<std::int64_t>()[row]);
    return plan.nodes[plan.files[origin.file].source].name == source;
  };
  StepId step = 0;
  std::optional<std::array<std::int64_t, letter::kOrder.size()>> least;
  std::string facts;
  for (const BatchStore::Ticket ticket : letters.batches) {
    const Batch batch = run.rejections().store().get(ticket);
    for (Row row = 0; row < batch.size(); ++row) {
      std::array<std::int64_t, letter::kOrder.size()> place{};
      std::ranges::transform(letter::kOrder, place.begin(),
                             [&](ColumnId id) { return batch[id].values<std::int64_t>()[row]; });
      if ((least && *least <= place) || !counts(batch[letter::kOrigin], row)) continue;
      least = place;
      step = static_cast<StepId>(batch[letter::kStep].values<std::int64_t>()[row]);
      facts = batch[letter::kFacts].values<Text>()[row];
    }
  }
  if (!least) return diagnostic;
  std::array<std::string, letter::kCauseCell + 1> cells;
  for (std::string_view rest = facts; std::string& cell : cells) cell = take_csv_cell(rest, ',');
  const std::string& field = cells[letter::kFieldCell];
  std::string note = "the first failed";
  if (!field.empty()) note += formatted(" in `{}`", printable(field));
  if (plan.settings.errors.dead_letters.include_reason) {
    note += ": " + printable(cells[letter::kCauseCell], 300);
  }
  const PlannedNode& node = plan.nodes[plan.steps[step].node];
  return diagnostic.note(std::move(note), node.span);
}

std::optional<Diagnostic> too_many(const FailureRate& failures,
                                   const DeadLetterSettings::RateLimit& limit,
                                   std::string_view code, std::string_view whose) {
  if (!limit.max_rate || failures.rows < limit.min_records.value_or(0)) return std::nullopt;
  if (!failures.exceeds(*limit.max_rate)) return std::nullopt;
  return Diagnostic::error(
             code, formatted("{}{} were dead-lettered, which is more than the `max_rate` of {}",
                             failures.describe(), whose, *limit.max_rate))
      .help("to see those rows, run again with a higher `max_rate`")
      .exits(ExitCode::Data);
}

std::optional<Diagnostic> passed_threshold(const Run& run, const LetterPile& letters) {
  const ErrorSettings& errors = run.plan().settings.errors;
  FailureRate mistyped;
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

/// When most rows fail, the job or its input is more likely to be wrong than they are.
bool is_most(const FailureRate& failures, std::optional<std::uint64_t> min_records) {
  constexpr std::uint64_t kLeastRows = 100;
  return failures.rows >= min_records.value_or(kLeastRows) && failures.exceeds(0.5);
}

/// By NodeId, how many of a Source's letters are of a row that has another, as when it fails in two
/// branches.
std::vector<std::uint64_t> repeated_letters(Run& run, const LetterPile& letters) {
  const Plan& plan = run.plan();
  std::vector<std::uint64_t> repeats(plan.nodes.size());
  const auto source_of = [&](const WideId& id) {
    return plan.files[Origin::unpack(static_cast<std::int64_t>(id.low)).file].source;
  };
  IdSet rows(run.spill(), memory_for_failed_groups(run.options().memory_limit));
  for (const BatchStore::Ticket ticket : letters.batches) {
    const Batch batch = run.rejections().store().get(ticket);
    const Column& origins = batch[letter::kOrigin];
    for (Row row = 0; row < batch.size(); ++row) {
      if (origins.is_null(row)) continue;
      const WideId id{0, static_cast<std::uint64_t>(origins.values<std::int64_t>()[row])};
      ++repeats[source_of(id)];
      rows.add({&id, 1});
    }
  }
  rows.seal();
  std::optional<WideId> last;
  rows.for_each([&](std::span<const WideId> sorted) {
    for (const WideId& id : sorted) {
      if (std::exchange(last, id) != id) --repeats[source_of(id)];
    }
  });
  // The rows of one record share its number.
  for (const Step& step : plan.steps) {
    const Read* const read = step.as<Read>();
    if (read != nullptr && !read->options.split_to_rows.empty()) repeats[step.node] = 0;
  }
  return repeats;
}

Diagnostic most_failed(std::string_view what, const FailureRate& failures) {
  return Diagnostic::error("E421",
                           formatted("{}, so no output was changed: {}", what, failures.describe()))
      .help("to publish all the same, and get every dead letter, set `dlq: {max_rate: 1}`")
      .exits(ExitCode::Data);
}

/// The limits that hold for each Source without a `max_rate`, and for those Sources together.
void check_default_limits(Run& run, const LetterPile& letters) {
  const Plan& plan = run.plan();
  const DeadLetterSettings& settings = plan.settings.errors.dead_letters;
  FailureRate together = dead_lettered(run, letters, {});
  // Counting rows takes a pass over the letters, so it waits until there are too many of those.
  std::vector<std::uint64_t> repeats;
  const auto repeats_of = [&](NodeId source) {
    if (repeats.empty()) repeats = repeated_letters(run, letters);
    return repeats[source];
  };
  std::vector<NodeId> judged;
  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    const std::string& name = plan.nodes[id].name;
    if (plan.nodes[id].kind != NodeKind::Source) continue;
    const auto own = std::ranges::find_if(
        settings.per_source, [&](const auto& each) { return each.source.text == name; });
    const auto limit =
        own != settings.per_source.end() ? own->limit : DeadLetterSettings::RateLimit{};
    FailureRate failures = dead_lettered(run, letters, name);
    if (limit.max_rate) {
      together = {together.failed - failures.failed, together.rows - failures.rows};
      continue;
    }
    judged.push_back(id);
    FailureRate at_source{.rows = failures.rows};
    for (const auto& [key, count] : letters.counts) {
      if (plan.steps[key.second].node == id) at_source.failed += count;
    }
    if (failures.rows > 0 && at_source.failed >= failures.rows) {
      const std::string what = formatted("`{}` passes none of its rows", name);
      with_first_reason(most_failed(what, at_source), run, letters, name).raise();
    }
    const auto min_records = limit.min_records ? limit.min_records : settings.limit.min_records;
    if (is_most(failures, min_records)) failures.failed -= repeats_of(id);
    if (is_most(failures, min_records)) {
      const std::string what = formatted("most rows of `{}` failed", name);
      with_first_reason(most_failed(what, failures), run, letters, name).raise();
    }
  }
  if (!is_most(together, settings.limit.min_records)) return;
  for (const NodeId id : judged) together.failed -= repeats_of(id);
  if (is_most(together, settings.limit.min_records)) {
    with_first_reason(most_failed("most rows failed", together), run, letters).raise();
  }
}

}  // namespace

void check_thresholds(Run& run, const LetterPile& letters) {
  if (letters.counts.empty()) return;
  if (auto error = passed_threshold(run, letters)) {
    with_first_reason(*std::move(error), run, letters).raise();
  }
  const Plan& plan = run.plan();
  if (!plan.settings.errors.dead_letters.limit.max_rate) return check_default_limits(run, letters);
  if (const FailureRate failures = dead_lettered(run, letters, {});
      is_most(failures, std::nullopt)) {
    run.warn(with_first_reason(
        Diagnostic::warning("W421", formatted("most rows failed: {}", failures.describe())), run,
        letters));
  }
}

void check_min_rows(const Plan& plan, std::span<const std::uint64_t> file_rows) {
  for (const StepId id : plan.schedule) {
    const Read* const read = plan.steps[id].as<Read>();
    if (read == nullptr || read->sample_rows) continue;
    const auto own = file_rows.subspan(read->first_file, read->file_count);
    const std::uint64_t rows = std::reduce(own.begin(), own.end());
    if (rows >= read->min_rows) continue;
    const PlannedNode& node = plan.nodes[plan.steps[id].node];
    Diagnostic::error(
        "E422", formatted("`{}` has {} in {}, fewer than its `min_rows` of {}", node.name,
                          counted(rows, "row"), counted(read->file_count, "file"), read->min_rows))
        .at(node.span)
        .help("see that the export is complete, or lower `min_rows`")
        .raise();
  }
}

}  // namespace headrace

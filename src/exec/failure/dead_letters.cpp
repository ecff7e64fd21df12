#include "exec/failure/dead_letters.h"

#include <algorithm>
#include <array>
#include <utility>

#include "column/codec.h"
#include "column/nested.h"
#include "column/print.h"
#include "exec/failure/letter_files.h"
#include "exec/failure/row_error.h"
#include "exec/failure/thresholds.h"
#include "exec/run.h"
#include "exec/task.h"
#include "plan/steps/pass_through.h"

namespace headrace {
namespace {

/// The round of a letter that is written only if this attempt is the last.
constexpr unsigned kLastRound = (1U << 24) - 1;

/// By node, but rows that only share a group's fate come after all causes.
std::int64_t rank_of(const Plan& plan, const Step& step, unsigned round) {
  const std::size_t node = step.node + (step.as<Gate>() != nullptr ? plan.nodes.size() : 0);
  return static_cast<std::int64_t>((((node << 20) + step.failure.phase) << 24) + round);
}

std::string_view route_of(const FailureSite& site, const Batch& batch, Row row) {
  if (!site.route_column) return site.route;
  const Column& routes = batch[*site.route_column];
  return routes.is_null(row) ? std::string_view() : routes.values<Text>()[row];
}

void append_facts(const DeadLetterSettings& settings, const Step& step, const RowFailure& failure,
                  std::string_view route, ByteWriter& out) {
  const auto cell = [&](std::string_view text) {
    append_csv_cell(text, ',', out);
    out.append(',');
  };
  cell(failure.field);
  cell(failure.value);
  const std::string_view category =
      failure.category.empty() ? step.failure.category : failure.category;
  if (settings.include_reason) {
    cell(category);
    cell(cause_of(failure));
  }
  cell(step.failure.stage);
  cell(route);
  const bool collateral = category == "correlated" || category == "document_rejected";
  out.append(collateral ? "false" : "true");
}

void append_cells(const FieldList& fields, std::span<const Column> columns, Row row,
                  ByteWriter& out) {
  for (std::size_t i = 0; const Field& field : fields) {
    const Column& column = columns[i++];
    if (column.kind() == Kind::String && !column.is_null(row)) {
      encode_text(column.values<Text>()[row], out);
    } else {
      encode_text(shown_text(column, row, field.type), out);
    }
  }
}

}  // namespace

DeadLetters::DeadLetters(Run& run)
    : run_(run),
      finder_(run.task().whole),
      arrivals_(run.threads()),
      round_(run.rejections().rounds()),
      failed_(std::make_unique<FailedGroups>(run.spill(), run.options())) {}

void DeadLetters::add(const Worker& worker, const Step& step, const Batch& batch,
                      RowFailures failures) {
  const StepId id = run_.id_of(step);
  const Rejections& earlier = run_.rejections();
  std::ranges::sort(failures.all(), {}, &RowFailure::row);

  std::vector<WideId> ids;
  std::vector<RowFailure> recurring;
  std::vector<RowFailure> causes;
  const bool at_gate = step.as<Gate>() != nullptr;
  for (RowFailure& failure : failures.all()) {
    const std::size_t known = ids.size();
    if (!at_gate) {
      for (const GroupId group : finder_.groups_of(id, batch, failure.row)) {
        if (!earlier.rejects(group)) ids.push_back(group);
      }
    }
    // A Source stands before the Gate, so it fails the same rows in each attempt.
    const bool is_cause = ids.size() > known && !step.inputs.empty();
    if (const auto origin = origin_of(step.failure.origin, batch, failure.row);
        origin && is_cause) {
      ids.push_back(cause_id(origin->packed()));
    }
    (is_cause ? causes : recurring).push_back(std::move(failure));
  }

  const LetterPile letters = make_letters(worker, id, batch, recurring, kLastRound);
  const LetterPile letters_of_causes = make_letters(worker, id, batch, causes, round_);
  const std::scoped_lock lock(mutex_);
  letters_.add(letters);
  failed_->letters.add(letters_of_causes);
  failed_->ids.add(ids);
}

LetterPile DeadLetters::make_letters(const Worker& worker, StepId id, const Batch& batch,
                                     std::span<const RowFailure> failures, unsigned round) {
  if (failures.empty()) return {};
  const Plan& plan = run_.plan();
  const Step& step = plan.steps[id];
  const FailureSite& site = step.failure;
  const std::size_t count = failures.size();

  std::vector<Row> rows;
  for (const RowFailure& failure : failures) rows.push_back(failure.row);
  const Batch failed = batch.select(std::move(rows));
  std::vector<Column> shown;
  shown.reserve(site.row.size());
  for (const Field& field : site.row) shown.push_back(failed[field.id]);

  LetterPile pile;
  Column facts = Column::allocate(Kind::String, count);
  Column cells = Column::allocate(Kind::String, count);
  ByteWriter text;
  for (Row row = 0; row < count; ++row) {
    text.clear();
    append_facts(plan.settings.errors.dead_letters, step, failures[row],
                 route_of(site, failed, row), text);
    facts.mutable_values<Text>()[row] = facts.arena().copy(text.view());
    text.clear();
    append_cells(site.row, shown, row, text);
    cells.mutable_values<Text>()[row] = cells.arena().copy(text.view());
    const std::optional<Origin> origin = origin_of(site.origin, failed, row);
    ++pile.counts[{origin ? std::optional(plan.files[origin->file].source) : std::nullopt, id}];
  }

  Batch letters(count);
  letters.set(letter::kRank, Column::constant(Kind::Int, Value(rank_of(plan, step, round)), count));
  const Column arrivals = arrivals_[worker.index()].take_column(worker, count);
  letters.set(letter::kPosition, site.position ? failed[*site.position] : arrivals);
  letters.set(letter::kArrival, arrivals);
  letters.set(letter::kOrigin,
              site.origin ? failed[*site.origin] : Column::nulls(Kind::Int, count));
  letters.set(letter::kStep,
              Column::constant(Kind::Int, Value(static_cast<std::int64_t>(id)), count));
  letters.set(letter::kFacts, facts);
  letters.set(letter::kCells, cells);
  pile.batches.push_back(run_.rejections().store().put(letters));
  return pile;
}

void DeadLetters::add_oversize(GroupId group, std::int64_t first_origin) {
  const std::scoped_lock lock(mutex_);
  failed_->ids.add(std::array{group, oversize_id(first_origin)});
}

std::unique_ptr<FailedGroups> DeadLetters::end_round() {
  ++round_;
  failed_->rounds = failed_->ids.empty() ? 0 : 1;
  return std::exchange(failed_, std::make_unique<FailedGroups>(run_.spill(), run_.options()));
}

std::uint64_t DeadLetters::write() {
  letters_.add(run_.rejections().letters());
  check_thresholds(run_, letters_);
  write_letter_files(run_, letters_);
  std::uint64_t total = 0;
  for (const auto& [key, count] : letters_.counts) total += count;
  return total;
}

}  // namespace headrace

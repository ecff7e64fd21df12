#include "exec/join/match_reports.h"

#include <algorithm>
#include <array>

#include "column/nested.h"
#include "column/print.h"
#include "cxl/evaluate.h"
#include "exec/failure/row_error.h"
#include "exec/failure/sample_doubts.h"
#include "exec/run.h"
#include "exec/worker.h"

namespace headrace {
namespace {

/// "orders.csv row 3, with o.product = "x"".
std::string label(const Plan& plan, const MatchRules& rules, const Batch& batch, Row row) {
  const Batch one = batch.slice(row, 1);
  std::vector<std::string> keys;
  for (const DriverLabel::Key& key : rules.label.keys) {
    RowFailures failures;
    const Column values = cxl::evaluate(*key.value, one, failures);
    const Value value = values.value(0);
    if (!failures.empty()) continue;
    const bool is_bare = !value.is_null() && value.kind() != Kind::String;
    keys.push_back(key.text + " = " +
                   printable(is_bare ? shown_text(values, 0, key.value->type) : to_json(value)));
  }
  const std::optional<Origin> origin = origin_of(rules.label.origin, batch, row);
  const std::string text = origin ? row_of_file(plan, *origin) : "the row";
  return keys.empty() ? text : formatted("{} ({})", text, join(keys));
}

}  // namespace

void MatchReports::missed(Worker& worker, const Batch& batch, Rows rows) const {
  if (rows.empty()) return;
  Diagnostic error =
      Diagnostic::error("E319",
                        formatted("`{}` found no match in {} for {}", run_.node(step_).name,
                                  rules_.others, label(run_.plan(), rules_, batch, rows.front())))
          .at(rules_.span)
          .help("`on_miss: null_fields` keeps such rows, and `on_miss: skip` drops them");
  const std::optional<Origin> origin = origin_of(rules_.label.origin, batch, rows.front());
  if (origin) error.on_row(origin->row);
  if (const std::optional<std::string> doubt = doubt_about_rows(run_, step_))
    return run_.warn(doubtful_failure(run_, step_, *doubt, error));
  worker.fail(step_, batch, rows.front(), std::move(error), origin);
}

void MatchReports::had_too_many(Worker& worker, const Batch& batch, Rows rows) const {
  if (rows.empty()) return;
  if (rules_.is_subquery) {
    return worker.fail(
        step_, batch, rows.front(),
        Diagnostic::error(
            "E328", formatted("a subquery of `{}` gives more than one row", run_.node(step_).name))
            .at(rules_.span, "this stands for one value")
            .help("total its rows, add `ORDER BY` and `LIMIT 1`, or compare with `IN` or `ANY`")
            .exits(ExitCode::Data));
  }
  worker.fail(
      step_, batch, rows.front(),
      Diagnostic::error("E328",
                        formatted("`{}` found a second match in {} for {}", run_.node(step_).name,
                                  rules_.others, label(run_.plan(), rules_, batch, rows.front())))
          .at(rules_.span, rules_.is_default ? "without `match`, only one is allowed"
                                             : "`match: one` allows only one")
          .help("set `match: first` to keep the earliest match, or `match: all` for a row for each")
          .help("or remove the duplicate, or narrow `where`"),
      origin_of(rules_.label.origin, batch, rows.front()));
}

void MatchReports::did_not_fit(Worker& worker, const Batch& batch, Rows rows,
                               std::size_t max_bytes) const {
  if (rows.empty()) return;
  worker.fail(
      step_, batch, rows.front(),
      Diagnostic::error("E310", formatted("`{}` cannot fit in memory the matches in {} for {}",
                                          run_.node(step_).name, rules_.others,
                                          label(run_.plan(), rules_, batch, rows.front())))
          .at(rules_.span)
          .note(formatted("an array is held whole, and this one may take {} of the memory limit",
                          byte_size(max_bytes)))
          .help("raise `--memory-limit`, or use `match: all`"),
      origin_of(rules_.label.origin, batch, rows.front()));
}

void Reporter::push(Batch batch) {
  using Outcome = Join::Outcome;
  const bool keeps_misses = keeps_unpaired_driver(shape_.join.kind);
  const auto worst_kept =
      static_cast<std::int64_t>(keeps_misses ? Outcome::Missed : Outcome::Matched);
  const std::span<const std::int64_t> outcomes = batch[shape_.join.outcome].values<std::int64_t>();
  std::int64_t any = 0;
  for (const std::int64_t outcome : outcomes) any |= outcome;
  if (any <= worst_kept) return next_.push(std::move(batch));

  std::array<std::vector<Row>, 4> rows;
  // Rows made from one row share an ordinal, and of their failures the first to be reported stands.
  std::vector<Outcome> as_met;
  for (Row row = 0; row < outcomes.size(); ++row) {
    const std::int64_t outcome = outcomes[row] <= worst_kept ? 0 : outcomes[row];
    if (rows[outcome].empty()) as_met.push_back(static_cast<Outcome>(outcome));
    rows[outcome].push_back(row);
  }
  auto& [kept, missed, second, failed] = rows;
  for (const Outcome outcome : as_met) {
    if (outcome == Outcome::Missed) reports_.missed(worker_, batch, missed);
    if (outcome == Outcome::SecondMatch) reports_.had_too_many(worker_, batch, second);
    if (outcome == Outcome::Failed) reject(batch.select(failed));
  }
  if (!kept.empty()) next_.push(batch.select(std::move(kept)));
}

/// Each row holds the pair that failed, so testing it again gives the cause.
void Reporter::reject(const Batch& failed) const {
  RowFailures failures;
  shape_.test_pairs(failed, failures);
  HEADRACE_CHECK(failures.size() == failed.size());
  worker_.reject(shape_.step, failed, std::move(failures));
}

}  // namespace headrace

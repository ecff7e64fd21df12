#include "exec/join/match_reports.h"

#include <algorithm>
#include <array>

#include "column/print.h"
#include "cxl/evaluate.h"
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
    const Value value = cxl::evaluate(*key.value, one, failures).value(0);
    if (!failures.empty()) continue;
    const bool is_bare = !value.is_null() && value.kind() != Kind::String;
    keys.push_back(key.text + " = " + printable(is_bare ? to_text(value) : to_json(value)));
  }
  std::string text = "the row";
  if (const auto id = rules.label.origin; id && !one[*id].is_null(0)) {
    const Origin origin = Origin::unpack(one[*id].values<std::int64_t>()[0]);
    text = formatted("row {} of {}", origin.row, printable(plan.files[origin.file].input.name));
  }
  return keys.empty() ? text : formatted("{} ({})", text, join(keys));
}

const MatchRules& rules_of(const Step& step) {
  if (const Join* join = step.as<Join>()) return join->rules;
  if (const PickMatch* pick = step.as<PickMatch>()) return pick->rules;
  return step.as<CollectMatches>()->rules;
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
  if (const std::optional<std::string> doubt = doubt_about_rows(run_, step_))
    return run_.warn(doubtful_failure(run_, step_, *doubt, error));
  worker.fail(step_, batch.ordinal(rows.front()), std::move(error));
}

void MatchReports::had_too_many(Worker& worker, const Batch& batch, Rows rows) {
  if (rows.empty()) return;
  if (rules_.match == MatchRules::Match::One) {
    worker.fail(
        step_, batch.ordinal(rows.front()),
        Diagnostic::error("E328",
                          formatted("`{}` found a second match in {} for {}", run_.node(step_).name,
                                    rules_.others, label(run_.plan(), rules_, batch, rows.front())))
            .at(rules_.span, "`match: one` allows only one")
            .help("remove the duplicate or narrow `where`; or use `match: first` or `all`"));
    return;
  }
  const std::scoped_lock lock(mutex_);
  if (count_ == 0 || worker.piece() < first_piece_) {
    first_piece_ = worker.piece();
    first_ = batch.slice(rows.front(), 1).compacted();
  }
  count_ += rows.size();
}

void MatchReports::warn() const {
  if (count_ > 0) report(run_, step_, {.rows = count_, .first_row = first_});
}

Diagnostic too_many_matches(const Plan& plan, const Tally& tally) {
  const Step& step = plan.steps[tally.step];
  const MatchRules& rules = rules_of(step);
  const std::string& name = plan.nodes[step.node].name;
  const std::string rows = counted(tally.rows, "row");
  const std::string first = "first for " + label(plan, rules, tally.first_row, 0);
  if (step.as<CollectMatches>() != nullptr) {
    return Diagnostic::warning(
               "W329", formatted("`{}` collected only the first {} of {} for {}", name,
                                 counted(CollectMatches::kMostMatches, "row"), rules.others, rows))
        .at(rules.span)
        .note(first)
        .help("`match: all` gives every match");
  }
  return Diagnostic::warning(
             "W328", formatted("`{}` found several matches in {} for {}, and took the first", name,
                               rules.others, rows))
      .at(rules.span)
      .note(first)
      .help("set `match`: `first` to accept this, `all` for every match, `one` to fail");
}

void Reporter::push(Batch batch) {
  using Outcome = Join::Outcome;
  const bool keeps_misses = shape_.join.null_extends_build();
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

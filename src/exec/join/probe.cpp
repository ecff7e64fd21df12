#include "exec/join/probe.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "exec/hash/coded_keys.h"
#include "exec/run.h"
#include "exec/worker.h"

namespace headrace {
namespace {

std::vector<Batch> take_all(Run& run, BatchStore& store,
                            std::span<const BatchStore::Ticket> batches) {
  std::vector<Batch> parts(batches.size());
  const std::size_t lanes = std::min<std::size_t>(run.threads(), parts.size());
  parallel_for(&run, lanes, [&](std::size_t lane) {
    for (std::size_t i = lane; i < parts.size(); i += lanes) {
      parts[i] = store.take(batches[i]);
    }
  });
  return parts;
}

/// Each column's parts are freed as soon as it is whole.
Batch put_together(std::vector<Batch> parts, Run* run) {
  if (parts.size() == 1) return std::move(parts.front());
  const ColumnSet id_set = parts.front().ids();
  const std::vector<ColumnId> ids(id_set.begin(), id_set.end());
  std::vector<std::vector<Column>> pieces(ids.size());
  std::size_t size = 0;
  for (const Batch& part : std::exchange(parts, {})) {
    for (std::size_t i = 0; i < ids.size(); ++i) pieces[i].push_back(part[ids[i]]);
    size += part.size();
  }
  std::vector<Column> columns(ids.size());
  constexpr std::size_t kLanes = 2;
  parallel_for(run, std::min(kLanes, ids.size()), [&](std::size_t lane) {
    for (std::size_t i = lane; i < ids.size(); i += kLanes)
      columns[i] = concat(std::exchange(pieces[i], {}));
  });
  Batch rows(size);
  for (std::size_t i = 0; i < ids.size(); ++i) rows.set(ids[i], std::move(columns[i]));
  return rows;
}

using Match = MatchRules::Match;

/// Whether a driver row without a match leaves the probe, to be kept or to be reported.
bool gives_unpaired_rows(const Join& join) {
  return keeps_unpaired_driver(join.kind) || join.rules.requires_match;
}

/// The text of matches lies all over the table. Asked for together, its cache misses overlap; met
/// one by one by a later step, they would not.
void prefetch_text(const Column& column) {
  for (const Text text : column.values<Text>()) {
    __builtin_prefetch(text.data(), 0, 2);
    __builtin_prefetch(text.data() + text.size(), 0, 2);
  }
}

}  // namespace

BuildTable::BuildTable(Run& run, const JoinShape& shape, BatchStore& store,
                       std::span<const BatchStore::Ticket> batches)
    : BuildTable(run, shape, take_all(run, store, batches), /*between_stages=*/true) {}

BuildTable::BuildTable(Run& run, const JoinShape& shape, std::vector<Batch> batches,
                       bool between_stages)
    : shape_(shape),
      batch_rows_(run.batch_rows()),
      batch_bytes_(batch_bytes(run)),
      rows_(batches.empty() ? shape.null_rows(shape.build_held, 0)
                            : put_together(std::move(batches), between_stages ? &run : nullptr)),
      keys_(shape.evaluate_keys(rows_, JoinSide::Build)),
      paired_(keeps_unpaired_build(shape.join.kind) ? rows_.size() : 0) {
  for (const ColumnId id : shape.build_held) short_weight_ += max_weight(rows_[id]);
  if (short_weight_ * batch_rows_ > batch_bytes_) {
    weights_ = row_weights(rows_, shape.build_held);
    short_weight_ = slot_bytes(shape.build_held, shape.columns);
  }
  if (keeps_unpaired_driver(shape.join.kind) && 2 * rows_.size() < batch_rows_) {
    std::vector<Row> all(rows_.size() + 1, kNoRow);
    std::iota(all.begin(), all.end() - 1, Row{0});
    with_miss_ = Batch(all.size());
    for (const ColumnId id : shape.build_given) with_miss_.set(id, take_or_null(rows_[id], all));
  }
  Run* const workers = between_stages ? &run : nullptr;
  index_.emplace(shape, shape.keys, keys_, rows_outside(keys_.excluded, rows_.size()), workers);
  if (!keys_.doubtful.empty()) {
    doubtful_index_.emplace(shape, shape.unguarded_keys, keys_, keys_.doubtful, workers);
  }
}

std::size_t BuildTable::bytes() const {
  const std::size_t held = rows_.bytes();
  const auto is_copied = [](const JoinCondition* key) {
    return key->role == JoinCondition::Role::Bound || key->build->op != cxl::Op::Column ||
           key->is_guarded_key();
  };
  if (std::ranges::any_of(shape_.keys, is_copied)) return shape_.table_bytes(rows_.size(), held);
  return held + index_->bytes() + paired_.size() + (weights_.size() * sizeof(std::size_t)) +
         keys_.excluded.size();
}

Batch BuildTable::batch(std::size_t index) const {
  const std::size_t first = index * batch_rows_;
  return rows_.slice(first, std::min(batch_rows_, rows_.size() - first));
}

std::vector<Row> BuildTable::only_matches(const Batch& driver) const {
  const std::optional<CodedKeys> coded = CodedKeys::of(driver, shape_.key_reads);
  if (!coded) return match_of_each_row(driver);
  std::vector<Row> matches(driver.size());
  coded->spread<Row>(match_of_each_row(coded->keys()), matches);
  return matches;
}

std::vector<Row> BuildTable::match_of_each_row(const Batch& driver) const {
  const SideKeys keys = shape_.evaluate_keys(driver, JoinSide::Driver);
  std::vector<Row> matches = index_->only_candidates(keys, driver.size());
  for (std::size_t row = 0; row < keys.excluded.size(); ++row) {
    if (keys.excluded[row] != 0) matches[row] = kNoRow;
  }
  return matches;
}

Searches BuildTable::start_searches(const Batch& driver) const {
  const std::optional<CodedKeys> coded = CodedKeys::of(driver, shape_.key_reads);
  if (!coded) return search_of_each_row(driver);
  const Searches few = search_of_each_row(coded->keys());
  Searches searches{std::vector<SlotSearch>(driver.size()),
                    std::vector<const JoinIndex*>(driver.size())};
  coded->spread<SlotSearch>(few.slots, searches.slots);
  coded->spread<const JoinIndex*>(few.indexes, searches.indexes);
  return searches;
}

Searches BuildTable::search_of_each_row(const Batch& driver) const {
  const SideKeys keys = shape_.evaluate_keys(driver, JoinSide::Driver);
  Searches searches{index_->start_searches(keys, driver.size()),
                    std::vector(driver.size(), &*index_)};
  for (std::size_t row = 0; row < keys.excluded.size(); ++row) {
    if (keys.excluded[row] != 0) searches.slots[row] = {};
  }
  const std::vector<Row> in_doubt = rows_in_doubt(keys, driver.size());
  if (in_doubt.empty()) return searches;
  const JoinIndex& index = unguarded_index();
  const std::vector<SlotSearch> wider = index.start_searches(keys, driver.size());
  for (const Row row : in_doubt) {
    searches.slots[row] = wider[row];
    searches.indexes[row] = &index;
  }
  return searches;
}

/// The driver rows that are doubtful themselves, or may meet a doubtful build row.
std::vector<Row> BuildTable::rows_in_doubt(const SideKeys& driver, std::size_t size) const {
  std::vector<Row> rows = driver.doubtful;
  if (!doubtful_index_) return rows;
  std::vector<SlotSearch> searches = doubtful_index_->start_searches(driver, size);
  for (Row row = 0; row < size; ++row) {
    Row found = 0;
    if (driver.ruled_out[row] == 0 && !searches[row].done() &&
        doubtful_index_->next(searches[row], {&found, 1}) > 0) {
      rows.push_back(row);
    }
  }
  return rows;
}

const JoinIndex& BuildTable::unguarded_index() const {
  std::call_once(unguarded_built_, [this] {
    unguarded_index_.emplace(shape_, shape_.unguarded_keys, keys_,
                             rows_outside(keys_.ruled_out, rows_.size()), nullptr);
  });
  return *unguarded_index_;
}

void BuildTable::set_matches(Batch& output, std::vector<Row> rows) const {
  constexpr std::size_t kRowsInCache = std::size_t{1} << 13;
  if (shape_.build_given.empty()) return;
  const bool has_miss = std::ranges::contains(rows, kNoRow);
  if (has_miss && with_miss_.empty()) {
    for (const ColumnId id : shape_.build_given) output.set(id, take_or_null(rows_[id], rows));
  } else {
    if (has_miss) std::ranges::replace(rows, kNoRow, static_cast<Row>(rows_.size()));
    const Batch matches = (has_miss ? with_miss_ : rows_).select(std::move(rows));
    for (const ColumnId id : shape_.build_given) output.set_from(id, matches, id);
  }
  for (const ColumnId id : shape_.build_given) {
    if (rows_.size() > kRowsInCache && holds_text(rows_[id].kind())) prefetch_text(output[id]);
  }
}

void BuildTable::give_unpaired(std::size_t batch, Receiver& next) const {
  const std::size_t first = batch * batch_rows_;
  std::vector<Row> unpaired;
  for (std::size_t row = first; row < std::min(first + batch_rows_, rows_.size()); ++row) {
    if (!is_paired(row)) unpaired.push_back(static_cast<Row>(row));
  }
  if (unpaired.empty()) return;
  Batch output = shape_.null_rows(shape_.step.needs[Join::kDriver], unpaired.size());
  std::vector<std::size_t> weights(unpaired.size());
  std::ranges::transform(unpaired, weights.begin(), [this](Row row) { return weight(row); });
  const Batch build = rows_.select(std::move(unpaired));
  for (const ColumnId id : shape_.build_given) output.set_from(id, build, id);
  output.set_from(shape_.join.position, build, shape_.join.position);
  for (const auto [start, count] : cut_by_weight(weights, batch_bytes_))
    next.push(output.slice(start, count));
}

Probe::Probe(const JoinShape& shape, BuildTable& table, const Batch& driver, Worker& worker,
             Receiver& next)
    : shape_(shape),
      table_(table),
      driver_(driver),
      worker_(worker),
      next_(next),
      batch_rows_(std::max(worker.run().batch_rows(), driver.size())) {}

void Probe::run() {
  if (table_.is_unique()) return match_unique();
  std::vector<Row> seen(driver_.size());
  if (needs_screening(shape_)) {
    screen(seen);
    end_screening(seen);
  }
  match(seen, true);
}

void Probe::match_unique() {
  std::vector<Row> build = table_.only_matches(driver_);
  Batch output = driver_;
  const bool is_anti = shape_.join.kind == JoinKind::Anti;
  if (is_anti || (!gives_unpaired_rows(shape_.join) && std::ranges::contains(build, kNoRow))) {
    std::vector<Row> given(build.size());
    std::size_t kept = 0;
    for (Row row = 0; row < build.size(); ++row) {
      const Row match = build[row];
      given[kept] = row;
      build[kept] = match;
      kept += Row{(match == kNoRow) == is_anti};
    }
    if (kept == 0) return;
    given.resize(kept);
    build.resize(kept);
    output = driver_.select(std::move(given));
  }
  Column outcomes = Column::allocate(Kind::Int, build.size());
  std::ranges::transform(build, outcomes.mutable_values<std::int64_t>().begin(), [](Row row) {
    return static_cast<std::int64_t>(row == kNoRow ? Outcome::Missed : Outcome::Matched);
  });
  if (keeps_unpaired_build(shape_.join.kind)) {
    for (const Row row : build) {
      if (row != kNoRow) table_.mark_paired(row);
    }
  }
  push(std::move(output), {}, std::move(build), std::move(outcomes));
}

void Probe::screen(std::span<Row> seen) {
  const std::vector<Found> found = search(seen);
  for (Row row = 0; row < found.size(); ++row) {
    if (found[row].failed != kNoRow) give(row, found[row].failed, Outcome::Failed);
  }
  flush();
}

void Probe::match(std::span<Row> seen, bool is_last) {
  const bool gives_misses = is_last && gives_unpaired_rows(shape_.join);
  if (shape_.join.rules.match == Match::All) return match_all(seen, gives_misses);
  const std::vector<Found> found = search(seen);
  for (Row row = 0; row < found.size(); ++row) {
    const auto [first, second, failed] = found[row];
    if (first != kNoRow && shape_.join.kind != JoinKind::Anti) give(row, first, Outcome::Matched);
    if (second != kNoRow) give(row, second, Outcome::SecondMatch);
    if (failed != kNoRow) give(row, failed, Outcome::Failed);
    if (gives_misses && seen[row] == 0) give(row, kNoRow, Outcome::Missed);
  }
  flush();
}

/// Row after row, so that any number of matches can leave as they are found.
void Probe::match_all(std::span<Row> seen, bool gives_misses) {
  Row settled = 0;
  const auto settle_before = [&](std::size_t end) {
    for (; gives_misses && settled < end; ++settled) {
      if (seen[settled] == 0) give(settled, kNoRow, Outcome::Missed);
    }
  };
  const auto visit = [&](Row row, Row build, bool failed) {
    if (failed || seen[row] >= shape_.max_matches) return;
    settle_before(row);
    ++seen[row];
    give(row, build, Outcome::Matched);
  };
  Searches searches = table_.start_searches(driver_);
  for (Row row = 0; row < seen.size(); ++row) {
    while (!searches.slots[row].done() && seen[row] < shape_.max_matches) {
      add_candidates(searches, row, batch_rows_);
      if (candidates_ == batch_rows_) test_candidates(visit);
    }
  }
  test_candidates(visit);
  settle_before(seen.size());
  flush();
}

/// In rounds that each take more candidates of every row, so that a row which is soon decided costs
/// little however many candidates it has.
std::vector<Probe::Found> Probe::search(std::span<Row> seen) {
  std::vector<Found> found(seen.size());
  const auto visit = [&](Row row, Row build, bool failed) {
    if (seen[row] >= shape_.max_matches) return;
    if (!failed) {
      (seen[row]++ == 0 ? found[row].first : found[row].second) = build;
    } else {
      found[row].failed = build;
      seen[row] = kRejected;
    }
  };
  Searches searches = table_.start_searches(driver_);
  const auto is_decided = [&](Row row) {
    return searches.slots[row].done() || seen[row] >= shape_.max_matches;
  };
  std::vector<Row> open;
  open.reserve(seen.size());
  for (Row row = 0; row < seen.size(); ++row) {
    if (!is_decided(row)) open.push_back(row);
  }
  for (std::size_t most = std::min<Row>(shape_.max_matches, 2); !open.empty();
       most = std::min(2 * most, batch_rows_)) {
    for (const Row row : open) {
      add_candidates(searches, row, most);
      if (candidates_ == batch_rows_) test_candidates(visit);
    }
    test_candidates(visit);
    std::erase_if(open, is_decided);
  }
  return found;
}

void Probe::add_candidates(Searches& searches, Row row, std::size_t most) {
  if (candidate_builds_.empty()) {
    candidate_drivers_.resize(batch_rows_);
    candidate_builds_.resize(batch_rows_);
  }
  const std::span<Row> room =
      std::span(candidate_builds_).subspan(candidates_, std::min(most, batch_rows_ - candidates_));
  const std::size_t count = searches.indexes[row]->next(searches.slots[row], room);
  std::fill_n(candidate_drivers_.begin() + candidates_, count, row);
  candidates_ += count;
}

template <class Visit>
void Probe::test_candidates(const Visit& visit) {
  worker_.check_cancelled();
  const Rows drivers = std::span(candidate_drivers_).first(candidates_);
  const Rows builds = std::span(candidate_builds_).first(std::exchange(candidates_, 0));
  if (shape_.pair_tests.empty() || drivers.empty()) {
    for (std::size_t i = 0; i < drivers.size(); ++i) visit(drivers[i], builds[i], false);
    return;
  }
  for (const auto [first, count] : cut(drivers, builds)) {
    test_pairs(drivers.subspan(first, count), builds.subspan(first, count), visit);
  }
}

template <class Visit>
void Probe::test_pairs(Rows drivers, Rows builds, const Visit& visit) const {
  Batch pairs(drivers.size());
  for (const ColumnId id : shape_.pair_reads) {
    pairs.set(id, driver_.has(id) ? take(driver_[id], drivers) : take(table_.rows()[id], builds));
  }
  RowFailures failures;
  std::vector<Row> decided = shape_.test_pairs(std::move(pairs), failures);
  for (const RowFailure& failure : failures.all()) decided.push_back(failure.row);
  if (!failures.empty()) std::ranges::sort(decided);
  for (const Row pair : decided) visit(drivers[pair], builds[pair], failures.has(pair));
}

void Probe::give(Row driver, Row build, Outcome outcome) {
  if (keeps_unpaired_build(shape_.join.kind) && outcome == Outcome::Matched)
    table_.mark_paired(build);
  drivers_.push_back(driver);
  builds_.push_back(build);
  outcomes_.push_back(outcome);
  if (drivers_.size() == batch_rows_) flush();
}

void Probe::flush() {
  if (drivers_.empty()) return;
  Column outcomes = Column::allocate(Kind::Int, outcomes_.size());
  std::ranges::transform(outcomes_, outcomes.mutable_values<std::int64_t>().begin(),
                         [](Outcome outcome) { return static_cast<std::int64_t>(outcome); });
  outcomes_.clear();
  const std::vector<Row> drivers = std::exchange(drivers_, {});
  push(driver_.select(drivers), drivers, std::exchange(builds_, {}), std::move(outcomes));
}

std::vector<RowRange> Probe::cut(Rows drivers, Rows builds) {
  const bool repeats = std::ranges::adjacent_find(drivers) != drivers.end();
  if (!repeats && !table_.has_long_rows()) return {{0, builds.size()}};
  std::vector<std::size_t> weights(builds.size());
  std::ranges::transform(builds, weights.begin(), [this](Row row) { return table_.weight(row); });
  if (repeats) {
    if (driver_weights_.empty()) driver_weights_ = row_weights(driver_, driver_.ids());
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] += driver_weights_[drivers[i]];
  }
  return cut_by_weight(weights, batch_bytes(worker_.run()));
}

void Probe::push(Batch output, Rows drivers, std::vector<Row> builds, Column outcomes) {
  const std::vector<RowRange> parts = cut(drivers, builds);
  if (parts.size() == 1)
    return push_part(std::move(output), std::move(builds), std::move(outcomes));
  for (const auto [first, count] : parts) {
    worker_.check_cancelled();
    const Rows part = Rows(builds).subspan(first, count);
    push_part(output.slice(first, count), {part.begin(), part.end()}, outcomes.slice(first, count));
  }
}

void Probe::push_part(Batch output, std::vector<Row> build, Column outcomes) {
  table_.set_matches(output, std::move(build));
  output.set(shape_.join.outcome, std::move(outcomes));
  next_.push(std::move(output));
}

}  // namespace headrace

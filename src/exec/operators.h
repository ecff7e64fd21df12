// The operator for each kind of step.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "base/diagnostic.h"
#include "exec/operator.h"

namespace headrace {

class Run;
struct Limit;
struct PlannedNode;
struct Step;

/// Chooses among the factories below, and those of Sources, Sinks, sorts and function bodies.
std::unique_ptr<Operator> make_operator(Run& run, const Step& step);

// In exec/rowwise. These keep nothing from one batch to the next.
std::unique_ptr<Operator> make_compute(Run& run, const Step& step);
std::unique_ptr<Operator> make_merge(const Step& step);
std::unique_ptr<Operator> make_number(const Step& step);
std::unique_ptr<Operator> make_synthesize(const Step& step);

// In exec/aggregate. The first chooses among the others by the step's method.
std::unique_ptr<Operator> make_aggregate(Run& run, const Step& step);
std::unique_ptr<Operator> make_streaming_aggregate(Run& run, const Step& step);
std::unique_ptr<Operator> make_merging_aggregate(Run& run, const Step& step);
std::unique_ptr<Operator> make_run_aggregate(Run& run, const Step& step);
/// The last part of a hash Aggregate that runs in parts.
std::unique_ptr<Operator> make_results_check(Run& run, const Step& step);

// In exec/join.
std::unique_ptr<Operator> make_join(Run& run, const Step& step);
std::unique_ptr<Operator> make_pick_match(Run& run, const Step& step);
std::unique_ptr<Operator> make_collect_matches(Run& run, const Step& step);
std::unique_ptr<Operator> make_row_cap(Run& run, const Step& step);
Diagnostic row_cap_exceeded(const PlannedNode& node, std::uint64_t max_rows);

// In exec/groups.
std::unique_ptr<Operator> make_window(Run& run, const Step& step);
std::unique_ptr<Operator> make_sort(Run& run, const Step& step);
std::unique_ptr<Operator> make_sort_within_groups(Run& run, const Step& step);

// In exec/distinct. Both keep the first row of each key, in row sequence.
std::unique_ptr<Operator> make_hash_distinct(Run& run, const Step& step);
/// For rows whose equal keys are neighbours. It holds only the last key.
std::unique_ptr<Operator> make_grouped_distinct(std::span<const ColumnId> keys);

std::unique_ptr<Operator> make_gate(Run& run, const Step& step);
std::unique_ptr<Operator> make_hold(Run& run, const Step& step);
std::unique_ptr<Operator> make_limit(const Limit& limit);

}  // namespace headrace

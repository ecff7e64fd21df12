#include "inspect/analyze.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <utility>

#include "column/print.h"
#include "exec/execute.h"
#include "exec/in_sequence.h"
#include "exec/profiler.h"
#include "plan/bind/bind_graph.h"
#include "plan/stages.h"
#include "plan/steps/aggregate.h"
#include "plan/steps/write.h"

namespace headrace {
namespace {

using Slice = Timeline::Slice;

constexpr std::size_t kStageTrack = 1;
constexpr std::size_t kFirstWorkerTrack = 2;

std::string quoted(const std::string& text) { return to_json(Value(printable(text))); }

class Trace {
 public:
  /// The run starts at `offset`, after the planning.
  explicit Trace(std::int64_t offset) : offset_(offset) {}

  void name_track(std::size_t track, const std::string& name) {
    events_.push_back(
        formatted(R"({{"ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":{}}}}})",
                  track, quoted(name)));
  }

  void add(std::size_t track, std::string_view category, const std::string& name,
           const Slice& slice, std::string_view args = {}) {
    events_.push_back(formatted(
        R"({{"ph":"X","pid":1,"tid":{},"cat":"{}","name":{},"ts":{:.3f},"dur":{:.3f},"args":{{{}}}}})",
        track, category, quoted(name), static_cast<double>(offset_ + slice.begin) / 1e3,
        static_cast<double>(slice.end - slice.begin) / 1e3, args));
  }

  std::string text() const {
    return formatted("{{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n{}\n]}}\n",
                     join(events_, ",\n"));
  }

 private:
  std::int64_t offset_;
  std::vector<std::string> events_;
};

/// Steps of one stage that finish in a row make one slice.
void add_stages(const Plan& plan, std::span<const Slice> finishes, Trace& trace) {
  const StageGraph graph = cut_stages(plan);
  const auto in_one_stage = [&](const Slice& a, const Slice& b) {
    return graph.stage_of[a.step] == graph.stage_of[b.step];
  };
  for (const auto run : std::views::chunk_by(finishes, in_one_stage)) {
    const std::size_t stage = graph.stage_of[run.front().step];
    std::vector<std::string> names;
    for (const NodeId node : nodes_of(plan, graph, stage)) names.push_back(plan.nodes[node].name);
    trace.add(kStageTrack, "stage", formatted("stage {}: {}", stage, join(names)),
              {.begin = run.front().begin, .end = run.back().end});
  }
}

using Key = std::vector<Value>;

struct KeyBefore {
  bool operator()(const Key& a, const Key& b) const {
    return std::ranges::lexicographical_compare(
        a, b, [](const Value& x, const Value& y) { return std::is_lt(compare(x, y)); });
  }
};

}  // namespace

Measurements analyze(const Plan& plan, RunOptions options) {
  Profiler profiler;
  options.profiler = &profiler;
  options.discard_outputs = true;
  RunResult result = execute(plan, options);

  Measurements measured = profiler.measurements();
  for (StepId id = 0; id < measured.steps.size(); ++id)
    measured.steps[id].rows_out = result.rows_out[id];
  measured.file_rows = std::move(result.file_rows);
  measured.dead_letters = result.dead_letters;
  measured.running_seconds = result.seconds;
  measured.bytes_spilled = result.bytes_spilled;
  return measured;
}

std::string chrome_trace(const Plan& plan, const Timeline& timeline, double planning_seconds) {
  const auto planning = static_cast<std::int64_t>(planning_seconds * 1e9);
  Trace trace(planning);
  trace.name_track(kStageTrack, "stages");
  trace.add(kStageTrack, "plan", "planning", {.begin = -planning});
  if (timeline.last_attempt > 0) {
    trace.add(kStageTrack, "restart", "abandoned attempts", {.end = timeline.last_attempt});
  }
  add_stages(plan, timeline.finishes, trace);
  for (std::size_t worker = 0; worker < timeline.workers.size(); ++worker) {
    trace.name_track(kFirstWorkerTrack + worker, formatted("worker {}", worker));
    for (const Slice& slice : timeline.workers[worker]) {
      trace.add(kFirstWorkerTrack + worker, "piece", plan.nodes[plan.steps[slice.step].node].name,
                slice, formatted(R"("pieces":{},"rows":{})", slice.pieces, slice.rows));
    }
  }
  return trace.text();
}

std::vector<std::uint32_t> count_open_groups(const Graph& graph, std::string_view node,
                                             std::size_t max_rows, const PlanOptions& planning,
                                             RunOptions options) {
  Plan plan = bind_graph(graph, planning);
  const auto step = std::ranges::find_if(plan.steps, [&](const Step& each) {
    return plan.nodes[each.node].name == node && each.as<Aggregate>() != nullptr;
  });
  HEADRACE_CHECK(step != plan.steps.end());
  const Aggregate::Method method = step->as<Aggregate>()->method;
  std::vector<ColumnId> keys = step->as<Aggregate>()->key_ids();
  if (method == Aggregate::Method::Merging) {
    // Each file's part of a group is closed on its own, and the parts are merged afterwards.
    const Schema& input = plan.nodes[plan.nodes[step->node].inputs.front()].ports.front().schema;
    if (const Field* file = input.find_hidden(hidden_name::kFile)) keys.push_back(file->id);
  }

  // The first and the last row of each group.
  std::map<Key, std::pair<std::size_t, std::size_t>, KeyBefore> extents;
  std::size_t rows = 0;
  const auto add = [&](const Batch& batch) {
    for (Row row = 0; row < batch.size() && rows < max_rows; ++row, ++rows) {
      Key key;
      for (const ColumnId id : keys) key.push_back(batch[id].value(row));
      extents.try_emplace(std::move(key), rows, rows).first->second.second = rows;
    }
  };
  Demand demand;
  demand.columns.emplace_back(keys);
  demand.make_operator = [&](Run&, const Step&) {
    extents.clear();
    rows = 0;
    return make_in_sequence(add);
  };
  replace_sinks(plan, std::move(demand), {step->inputs.front()});
  finish_plan(plan, planning.rewrite);
  options.discard_outputs = true;
  execute(plan, options);

  std::vector<std::uint32_t> open(rows);
  for (const auto& [key, extent] : extents) {
    ++open[extent.first];
    // This may wrap below zero, which the running sum undoes.
    if (method != Aggregate::Method::Hash && extent.second + 1 < rows) --open[extent.second + 1];
  }
  std::partial_sum(open.begin(), open.end(), open.begin());
  return open;
}

}  // namespace headrace

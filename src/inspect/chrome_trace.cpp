#include <algorithm>
#include <utility>

#include "column/print.h"
#include "exec/profiler.h"
#include "inspect/analyze.h"
#include "plan/stages.h"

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

std::string stage_name(const Plan& plan, const StageGraph& graph, std::size_t stage) {
  std::vector<std::string> names;
  for (const NodeId node : nodes_of(plan, graph, stage)) names.push_back(plan.nodes[node].name);
  return formatted("stage {}: {}", stage, join(names));
}

/// Steps of one stage that finish in a row make one slice.
void add_stages(const Plan& plan, std::span<const Slice> finishes, Trace& trace) {
  const StageGraph graph = cut_stages(plan);
  for (auto first = finishes.begin(); first != finishes.end();) {
    const std::size_t stage = graph.stage_of[first->step];
    const auto end = std::find_if(first, finishes.end(), [&](const Slice& slice) {
      return graph.stage_of[slice.step] != stage;
    });
    trace.add(kStageTrack, "stage", stage_name(plan, graph, stage),
              {.begin = first->begin, .end = std::prev(end)->end});
    first = end;
  }
}

}  // namespace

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

}  // namespace headrace

#include "exec/dataflow.h"

#include <atomic>
#include <map>
#include <utility>

#include "exec/operators.h"
#include "exec/profiler.h"
#include "exec/run.h"
#include "exec/stage.h"
#include "plan/schedule.h"
#include "plan/stages.h"

namespace headrace {
namespace {

/// One worker's link from a step to all that read it.
class Edge final : public Consumer {
 public:
  explicit Edge(std::atomic<std::uint64_t>& total_rows) : total_rows_(total_rows) {}

  void connect(Receiver& reader, const ColumnSet& needs) { readers_.emplace_back(&reader, &needs); }

  void push(Batch batch) override {
    rows_ += batch.size();
    if (batch.empty() || readers_.empty()) return;
    for (const Reader& reader : std::span(readers_).first(readers_.size() - 1)) reader.give(batch);
    readers_.back().give(std::move(batch));
  }

  void end_stage() override { total_rows_ += rows_; }

 private:
  struct Reader {
    Receiver* receiver;
    const ColumnSet* needs;

    void give(Batch batch) const {
      batch.keep(*needs);
      receiver->push(std::move(batch));
    }
  };

  std::vector<Reader> readers_;
  std::uint64_t rows_ = 0;
  std::atomic<std::uint64_t>& total_rows_;
};

class Dataflow final : private Outlet {
 public:
  explicit Dataflow(Run& run)
      : run_(run),
        plan_(run.plan()),
        profiler_(run.options().profiler),
        graph_(cut_stages(plan_)),
        readers_(step_readers(plan_, plan_.schedule)),
        operators_(plan_.steps.size()),
        rows_out_(plan_.steps.size()) {
    for (const StepId id : plan_.schedule) operators_[id] = make_operator(run, plan_.steps[id]);
  }

  std::vector<std::uint64_t> finish_all() {
    for (const StepId id : plan_.schedule) {
      run_.begin_finishing(id);
      measured(id, [&] {
        operators_[id]->finish(*this);
        operators_[id].reset();
      });
      run_.memory(plan_.steps[id]).trim();
      for (const Reading& reader : readers_[id]) {
        measured(reader.step, [&] { operators_[reader.step]->end_input(reader.input); });
      }
    }
    return {rows_out_.begin(), rows_out_.end()};
  }

 private:
  template <class Work>
  void measured(StepId step, const Work& work) {
    if (profiler_ != nullptr) profiler_->begin_finishing(run_, step);
    work();
    if (profiler_ != nullptr) profiler_->end_finishing(run_);
  }

  void drain(Pieces pieces) override {
    Stage::run(run_, std::move(pieces), [this](Worker& worker, Chain& chain) {
      Edge& head = add_edge(run_.finishing(), chain);
      connect_stage(run_.finishing(), head, worker, chain);
      chain.head = &head;
    });
  }

  Edge& add_edge(StepId from, Chain& chain) {
    return static_cast<Edge&>(
        *chain.consumers.emplace_back(std::make_unique<Edge>(rows_out_[from])));
  }

  /// Wires those steps of its stage that the rows of `from` reach. Where they pass into another
  /// stage without waiting, as through a `distinct`, the same worker takes them on.
  void connect_stage(StepId from, Edge& head, Worker& worker, Chain& chain) {
    const StageId stage = graph_.stage_of[from];
    std::map<StepId, Edge*> outputs = {{from, &head}};
    for (const StepId id : graph_.stages[stage].steps) {
      const Step& step = plan_.steps[id];
      for (std::size_t input = 0; input < step.inputs.size(); ++input) {
        const auto fed = outputs.find(step.inputs[input]);
        if (fed == outputs.end()) continue;
        Edge& next = add_edge(id, chain);
        std::unique_ptr<Consumer> consumer = operators_[id]->consumer(input, worker, next);
        if (profiler_ != nullptr)
          consumer = profiler_->metered(std::move(consumer), worker, id, input);
        fed->second->connect(*chain.consumers.emplace_back(std::move(consumer)), step.needs[input]);
        if (graph_.stage_of[id] == stage) {
          outputs[id] = &next;
        } else if (step.operation.streams(input)) {
          connect_stage(id, next, worker, chain);
        }
      }
    }
  }

  Run& run_;
  const Plan& plan_;
  Profiler* profiler_;
  StageGraph graph_;
  std::vector<std::vector<Reading>> readers_;
  std::vector<std::unique_ptr<Operator>> operators_;
  std::vector<std::atomic<std::uint64_t>> rows_out_;
};

}  // namespace

std::vector<std::uint64_t> run_steps(Run& run) { return Dataflow(run).finish_all(); }

}  // namespace headrace

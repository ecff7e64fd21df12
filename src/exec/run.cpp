#include "exec/run.h"

#include <mutex>
#include <utility>

#include "exec/failure/dead_letters.h"
#include "exec/hash/key_filter.h"
#include "exec/memory_shares.h"
#include "exec/stage.h"
#include "exec/task.h"

namespace headrace {
namespace {

/// Runs a stage that ends in `helper`, if there is one. Rows that get further are dropped.
class DeadEnd final : public Outlet, private Receiver {
 public:
  DeadEnd(Run& run, Operator* helper, std::size_t input)
      : run_(run), helper_(helper), input_(input) {}

  void drain(Pieces pieces) override {
    Stage::run(run_, std::move(pieces), [this](Worker& worker, Chain& chain) {
      if (helper_ != nullptr) chain.consumers.push_back(helper_->consumer(input_, worker, *this));
      chain.head = helper_ != nullptr ? chain.consumers.back().get() : static_cast<Receiver*>(this);
    });
  }

 private:
  void push(Batch /*batch*/) override {}

  Run& run_;
  Operator* helper_;
  std::size_t input_;
};

class ThroughOutlet final : public Outlet {
 public:
  ThroughOutlet(Run& run, Operator& helper, std::size_t input, Outlet& onward)
      : run_(run), helper_(helper), input_(input), onward_(onward) {}

  void drain(Pieces pieces) override {
    std::vector<Lane> lanes(run_.threads());
    onward_.drain([&]() -> Claim {
      Claim claim = pieces();
      PieceWork* const piece = std::get_if<PieceWork>(&claim);
      if (piece == nullptr || !*piece) return claim;
      return [&, work = std::move(*piece)](Worker& worker, Receiver& out) mutable {
        Lane& lane = lanes[worker.index()];
        lane.out = &out;
        if (lane.consumer == nullptr) {
          std::unique_ptr<Consumer> consumer = helper_.consumer(input_, worker, lane);
          lane.consumer = consumer.get();
          Stage::adopt(worker, std::move(consumer));
        }
        work(worker, *lane.consumer);
        lane.consumer->end_piece();
      };
    });
  }

 private:
  /// One worker's consumer of the helper, and where the piece in hand goes from there.
  struct Lane final : Receiver {
    void push(Batch batch) override { out->push(std::move(batch)); }
    Consumer* consumer = nullptr;
    Receiver* out = nullptr;
  };

  Run& run_;
  Operator& helper_;
  std::size_t input_;
  Outlet& onward_;
};

}  // namespace

struct Run::State {
  explicit State(Run& run) : publisher(run.options(), run.task().parts), dead_letters(run) {}

  std::optional<MemoryShares> shares;
  Publisher publisher;
  DeadLetters dead_letters;
  KeyFilterBoard key_filters;
  std::mutex mutex;
  Warnings warnings;
};

Run::Run(TaskContext& task) : Run(task, task.plan, task.options) {}

Run::Run(TaskContext& task, const Plan& plan, const RunOptions& options)
    : task_(task),
      plan_(plan),
      options_(options),
      state_(std::make_unique<State>(*this)),
      next_piece_(task.first_piece) {
  divide_memory();
}

Run::~Run() = default;

void Run::divide_memory() { state_->shares.emplace(plan_, options_, sources().has_repairs()); }

MemoryAccount& Run::memory(const Step& step) const { return state_->shares->account(id_of(step)); }

ThreadPool& Run::pool() const { return task_.pool; }
SpillSpace& Run::spill() const { return task_.spill; }
SourceFindings& Run::sources() const { return task_.sources; }
Rejections& Run::rejections() const { return task_.rejections; }
DeadLetters& Run::dead_letters() const { return state_->dead_letters; }
KeyFilterBoard& Run::key_filters() const { return state_->key_filters; }
Publisher& Run::publisher() const { return state_->publisher; }

void Run::warn(Warning warning) {
  const std::scoped_lock lock(state_->mutex);
  state_->warnings.add(std::move(warning));
}

const Warnings& Run::warnings() const { return state_->warnings; }

void Run::parallel(std::size_t count, const std::function<void(std::size_t, Worker&)>& work) {
  outlet_to_nowhere()->drain(numbered_pieces(
      count, [&](std::size_t index, Worker& worker, Receiver& /*out*/) { work(index, worker); }));
}

std::unique_ptr<Outlet> Run::outlet_to_nowhere() {
  return std::make_unique<DeadEnd>(*this, nullptr, 0);
}

std::unique_ptr<Outlet> Run::outlet_into(Operator& helper, std::size_t input) {
  return std::make_unique<DeadEnd>(*this, &helper, input);
}

std::unique_ptr<Outlet> Run::outlet_through(Operator& helper, std::size_t input, Outlet& onward) {
  return std::make_unique<ThroughOutlet>(*this, helper, input, onward);
}

void Run::check_interrupted() const {
  if (options().interrupted != nullptr && *options().interrupted) raise_interrupted();
}

}  // namespace headrace

// The Aggregate over sorted rows: one stream of groups, or one for each file and then a merge.
#include "exec/aggregate/group_stream.h"
#include "exec/operators.h"
#include "exec/sort/sorter.h"
#include "exec/task.h"

namespace headrace {
namespace {

void drain_one(Outlet& outlet, const Batch& batch) {
  outlet.drain(numbered_pieces(
      1, [&](std::size_t /*index*/, Worker& /*worker*/, Receiver& next) { next.push(batch); }));
}

GroupStream::Options options_of(const Grouping& grouping, const Step& step) {
  GroupStream::Options options{grouping.aggregate().key_ids(), grouping.input(),
                               grouping.gives_states()};
  if (grouping.aggregate().gives == Aggregate::Gives::InnerResults) {
    const StepId id = grouping.run().id_of(step);
    options.seams = &grouping.run().task().seams[id];
  }
  return options;
}

class StreamingAggregate final : public Operator {
 public:
  StreamingAggregate(Run& run, const Step& step)
      : grouping_(run, step), stream_(grouping_, options_of(grouping_, step)) {}

  std::unique_ptr<Consumer> consumer(std::size_t input, Worker& worker, Receiver& next) override {
    return stream_.consumer(input, worker, next);
  }

  void finish(Outlet& outlet) override {
    const std::optional<Batch> standing = grouping_.groups_without_rows();
    if (!standing) return stream_.finish(outlet);
    // The total of no rows.
    GroupStream empty(grouping_, {.input = Content::States});
    drain_one(*grouping_.run().outlet_into(empty), *standing);
    empty.finish(outlet);
  }

 private:
  Grouping grouping_;
  GroupStream stream_;
};

/// Each file streams into a sorted run of partial totals; where one file's last key is the next
/// one's first, those two are merely merged early. The sorter keeps the runs within the
/// memory limit and merges them, stably, and a second stream totals what it gives.
class MergingAggregate final : public Operator {
 public:
  MergingAggregate(Run& run, const Step& step)
      : grouping_(run, step),
        files_(grouping_, {grouping_.aggregate().key_ids(), grouping_.input(), /*saves=*/true}),
        sorter_(make_sorter(run, grouping_.account(), {grouping_.aggregate().group_order})),
        merged_(grouping_, {grouping_.aggregate().key_ids(), Content::States}) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& next) override {
    return std::make_unique<FileAggregator>(*this, worker, next);
  }

  void finish(Outlet& outlet) override {
    Run& run = grouping_.run();
    const std::unique_ptr<Outlet> into_sorter = run.outlet_into(*sorter_);
    files_.finish(*into_sorter);
    if (const auto standing = grouping_.groups_without_rows()) drain_one(*into_sorter, *standing);
    sorter_->finish(*run.outlet_through(merged_, 0, outlet));
    merged_.finish(outlet);
  }

 private:
  class FileAggregator final : public Consumer {
   public:
    FileAggregator(MergingAggregate& owner, Worker& worker, Receiver& next)
        : sorting_(owner.sorter_->consumer(0, worker, next)),
          totalling_(owner.files_.consumer(0, worker, *sorting_)) {}

    void push(Batch batch) override { totalling_->push(std::move(batch)); }
    void end_piece() override { totalling_->end_piece(); }

   private:
    std::unique_ptr<Consumer> sorting_;
    std::unique_ptr<Consumer> totalling_;
  };

  Grouping grouping_;
  GroupStream files_;
  std::unique_ptr<Operator> sorter_;
  GroupStream merged_;
};

}  // namespace

std::unique_ptr<Operator> make_streaming_aggregate(Run& run, const Step& step) {
  return std::make_unique<StreamingAggregate>(run, step);
}

std::unique_ptr<Operator> make_merging_aggregate(Run& run, const Step& step) {
  return std::make_unique<MergingAggregate>(run, step);
}

}  // namespace headrace

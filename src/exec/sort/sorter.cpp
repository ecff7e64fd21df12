// Each worker packs its rows into bytes, and deals them into buckets or sorts them into runs that
// fit the cache. Runs stay in memory while the account allows. The merge divides the keys into
// ranges, each of which is a piece.
#include "exec/sort/sorter.h"

#include <algorithm>
#include <deque>
#include <iterator>
#include <mutex>

#include "exec/operators.h"
#include "exec/run.h"
#include "exec/sort/run_builder.h"
#include "exec/sort/run_merger.h"
#include "exec/worker.h"
#include "plan/steps/pass_through.h"

namespace headrace {
namespace {

/// What the sort may use now. The account may be shared with a step that has already filled it.
std::size_t free_bytes(const MemoryAccount& account) {
  const std::size_t limit = account.limit();
  return std::max({limit - std::min(limit, account.used()), limit / 8, 256 * kKilobyte});
}

/// How the account is divided.
struct Sizes {
  std::size_t run;          ///< For each worker's unsorted rows.
  std::size_t block;        ///< Small enough that one pass merges hundreds of runs.
  std::size_t range;        ///< The most for one piece of the merge.
  std::size_t open_blocks;  ///< For one block of each run in a merge.

  static Sizes of(const Run& run, const MemoryAccount& account) {
    // So small that a few rows take every path.
    if (run.options().force_spill) return {512, 96, 192, 1024};
    const std::size_t free = free_bytes(account);
    const std::size_t share = free / run.threads();
    return {
        .run = std::min(share / 3 * 2, std::clamp(share / 16, 16 * kMegabyte, 64 * kMegabyte)),
        .block = std::clamp(free / 768, 4 * kKilobyte, 64 * kKilobyte),
        .range = std::max(share / 16, 16 * kKilobyte),
        .open_blocks = free / 2,
    };
  }

  /// A range fits the cache, unless there are so many runs that searching them would cost more.
  std::size_t range_for(std::size_t runs) const {
    return std::min(range, std::max(256 * kKilobyte, runs * 4 * kKilobyte));
  }
};

std::size_t open_bytes(std::span<const PackedRun> runs) {
  std::size_t bytes = 0;
  for (const PackedRun& run : runs) bytes += run.open_bytes();
  return bytes;
}

class Sorter final : public Operator {
 public:
  Sorter(Run& run, MemoryAccount& account, SorterOptions options)
      : run_(run), account_(account), options_(std::move(options)), builders_(run.threads()) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& /*next*/) override {
    return for_each_batch([this, &worker, numbering = Numbering()](const Batch& batch) mutable {
      if (options_.top == 0U) return;
      builder(worker, batch).add(batch, numbering.take(worker, batch.size()));
    });
  }

  void finish(Outlet& outlet) override {
    if (!codec_) return;
    std::vector<PackedRun> runs = finish_runs();
    const Sizes sizes = Sizes::of(run_, account_);
    reduce(runs, sizes);
    if (options_.top) {
      give_out(runs, sizes, *run_.outlet_through(*make_limit({*options_.top}), 0, outlet));
    } else {
      give_out(runs, sizes, outlet);
    }
    runs.clear();
    store_.reset();
  }

 private:
  /// The first batch shows the columns, and the account is divided as it stands then.
  RunBuilder& builder(const Worker& worker, const Batch& batch) {
    std::unique_ptr<RunBuilder>& builder = builders_[worker.index()];
    if (builder) return *builder;
    const std::scoped_lock lock(starting_);
    if (!codec_) {
      const Sizes sizes = Sizes::of(run_, account_);
      run_bytes_ = sizes.run;
      store_.emplace(run_.spill(), account_, sizes.block);
      codec_.emplace(batch, options_.keys, options_.has_no_ties);
    }
    builder = std::make_unique<RunBuilder>(options_, *codec_, *store_, account_, run_bytes_,
                                           std::bind_front(&Sorter::buckets_for, this));
    return *builder;
  }

  Buckets* buckets_for(std::string_view rows, std::size_t row_count) {
    const std::scoped_lock lock(starting_);
    // The memory may come later, from a sort that feeds this one.
    if (!is_sampled_ &&
        account_.try_extend(account_.used() + Buckets::least_bytes(run_.threads()))) {
      is_sampled_ = true;
      buckets_ = Buckets::from_sample(rows, row_count, account_);
    }
    return buckets_.get();
  }

  std::vector<PackedRun> finish_runs() {
    std::erase(builders_, nullptr);
    std::vector<std::vector<PackedRun>> built(builders_.size());
    run_.parallel(builders_.size(), [&](std::size_t index, Worker& /*worker*/) {
      built[index] = builders_[index]->finish();
    });
    std::vector<PackedRun> runs;
    for (auto& some : built) std::ranges::move(some, std::back_inserter(runs));
    if (buckets_) runs.push_back(buckets_->take_run());
    std::erase_if(runs, [](const PackedRun& run) { return run.blocks.empty(); });
    return runs;
  }

  /// Merges runs on disk into longer ones, and no more than it must, until one merge can take all.
  void reduce(std::vector<PackedRun>& runs, const Sizes& sizes) {
    std::size_t needed = open_bytes(runs);
    std::deque<PackedRun> on_disk;
    for (PackedRun& run : std::exchange(runs, {})) {
      if (run.is_in_memory()) {
        runs.push_back(std::move(run));
      } else {
        on_disk.push_back(std::move(run));
      }
    }
    while (needed > sizes.open_blocks && on_disk.size() > 2) {
      const std::size_t wanted = std::min(needed - sizes.open_blocks, sizes.open_blocks);
      std::vector<PackedRun> group;
      for (std::size_t bytes = 0; !on_disk.empty() && (group.size() < 2 || bytes < wanted);) {
        bytes += group.emplace_back(std::move(on_disk.front())).open_bytes();
        on_disk.pop_front();
      }
      needed -= open_bytes(group);
      needed += on_disk.emplace_back(merge_to_disk(group, sizes)).open_bytes();
    }
    std::ranges::move(on_disk, std::back_inserter(runs));
  }

  PackedRun merge_to_disk(std::span<PackedRun> runs, const Sizes& sizes) {
    RunMerger merger(*store_, runs, sizes.range_for(runs.size()));
    std::deque<std::vector<PackedBlock>> stretches;
    std::mutex mutex;
    run_.parallel(run_.threads(), [&](std::size_t /*index*/, Worker& worker) {
      std::unique_lock lock(mutex);
      while (const std::optional<KeyRange> range = merger.next()) {
        std::vector<PackedBlock>& stretch = stretches.emplace_back();
        lock.unlock();
        worker.check_cancelled();
        stretch = store_->spill(range->merge().rows, range->low);
        lock.lock();
      }
    });
    std::vector<PackedBlock> blocks;
    for (auto& stretch : stretches) std::ranges::move(stretch, std::back_inserter(blocks));
    return store_->run_on_disk(std::move(blocks));
  }

  /// How many times smaller a range must be because columns will join its rows as they leave.
  /// Rows may grow a few times over without that.
  std::size_t growth_factor(std::span<const PackedRun> runs) const {
    constexpr std::uint64_t kHarmless = 4;
    if (options_.bytes_to_come == nullptr) return 1;
    std::uint64_t bytes = 1;
    for (const PackedRun& run : runs) {
      for (const PackedBlock& block : run.blocks) bytes += block.bytes;
    }
    return 1 + (*options_.bytes_to_come / kHarmless / bytes);
  }

  void give_out(std::span<PackedRun> runs, const Sizes& sizes, Outlet& outlet) {
    const std::size_t range_bytes = (sizes.range_for(runs.size()) / growth_factor(runs)) + 1;
    Reservation working_set(account_);
    working_set.resize(open_bytes(runs) + (2 * range_bytes * run_.threads()));
    RunMerger merger(*store_, runs, range_bytes);
    outlet.drain([&]() -> PieceWork {
      if (options_.top && rows_merged_ >= *options_.top) return {};
      std::optional<KeyRange> range = merger.next();
      if (options_.hands_on_memory) account_.trim();
      if (!range) return {};
      return [this, keys = std::move(*range)](Worker& /*worker*/, Receiver& next) mutable {
        give_out(std::exchange(keys, {}).merge(), next);
      };
    });
  }

  void give_out(const MergedRows& merged, Receiver& next) {
    std::span<const SortEntry> rows = merged.rows;
    if (options_.top) rows = rows.first(std::min(rows.size(), *options_.top));
    rows_merged_ += rows.size();
    for (std::size_t given = 0; given < rows.size(); given += run_.batch_rows()) {
      const std::size_t count = std::min(rows.size() - given, run_.batch_rows());
      Batch batch = codec_->decode(rows.subspan(given, count), merged.owner);
      batch.set_ordinals(given);
      next.push(std::move(batch));
    }
  }

  Run& run_;
  MemoryAccount& account_;
  SorterOptions options_;

  std::mutex starting_;
  std::optional<RowCodec> codec_;
  std::optional<RunStore> store_;
  std::size_t run_bytes_ = 0;
  bool is_sampled_ = false;
  std::unique_ptr<Buckets> buckets_;
  /// One for each worker. They outlast the consumers, as the input may arrive over several stages.
  std::vector<std::unique_ptr<RunBuilder>> builders_;

  std::atomic<std::uint64_t> rows_merged_ = 0;
};

}  // namespace

std::unique_ptr<Operator> make_sorter(Run& run, MemoryAccount& account, SorterOptions options) {
  return std::make_unique<Sorter>(run, account, std::move(options));
}

std::unique_ptr<Operator> make_sort(Run& run, const Step& step) {
  const Sort& sort = *step.as<Sort>();
  SorterOptions options{.keys = sort.keys, .top = sort.top, .hands_on_memory = true};
  options.has_no_ties = sort.position && step.needs.front().contains(*sort.position);
  if (options.has_no_ties) options.keys.push_back({*sort.position});
  return make_sorter(run, run.memory(step), std::move(options));
}

}  // namespace headrace

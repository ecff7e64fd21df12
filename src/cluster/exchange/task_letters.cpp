#include "cluster/exchange/task_letters.h"

#include <array>

#include "exec/failure/dead_letters.h"
#include "exec/run.h"

namespace headrace::cluster {
namespace {

/// Ids are shipped as an Int column, two rows for each.
constexpr ColumnId kIdWords{0};
constexpr std::size_t kWordsPerId = sizeof(WideId) / sizeof(std::int64_t);

void for_each_batch_of(const RunOptions& options, const Letters& letters, Letters::Section part,
                       const std::function<void(Batch)>& take) {
  if (letters.file.rows == 0) return;
  const ExchangeFileReader file(letters.file);
  for (const Block block : file.partition(part).blocks) {
    check_interrupted(options.interrupted);
    take(file.read(block));
  }
}

}  // namespace

Letters send_letters(TaskContext& task, const LetterPile& recurring, const FailedGroups& failed,
                     std::string path) {
  ExchangeFileWriter file(std::move(path));
  std::array<Partition, Letters::SectionCount> parts;
  const auto ship = [&](const LetterPile& pile, Partition& part) {
    for (const BatchStore::Ticket ticket : pile.batches) {
      part.blocks.push_back(file.write(task.rejections.store().take(ticket)));
    }
  };
  ship(recurring, parts[Letters::Recurring]);
  ship(failed.letters, parts[Letters::OfCauses]);
  failed.ids.for_each([&](std::span<const WideId> ids) {
    if (ids.empty()) return;
    Batch words(ids.size() * kWordsPerId);
    words.set(kIdWords, Column::borrow(Kind::Int, ids.data(), words.size(), nullptr));
    parts[Letters::FailedIds].blocks.push_back(file.write(words));
  });
  return {file.close(parts), recurring.counts, failed.letters.counts, failed.rounds};
}

void load_failed_groups(TaskContext& task, const Briefing& briefing) {
  for (const std::vector<Letters>& attempt : briefing.earlier_letters) {
    FailedGroups failed(task.spill, task.options);
    for (const Letters& letters : attempt) {
      failed.rounds = letters.rounds;
      for_each_batch_of(task.options, letters, Letters::FailedIds, [&](const Batch& words) {
        failed.ids.add({words[kIdWords].values<WideId>().data(), words.size() / kWordsPerId});
      });
    }
    task.rejections.add(failed);
  }
}

std::uint64_t write_letters(Run& run, const Briefing& briefing) {
  LetterPile& pile = run.dead_letters().letters();
  const auto load = [&](const Letters& letters, Letters::Section part, const LetterCounts& counts) {
    pile.add({.counts = counts});
    for_each_batch_of(run.options(), letters, part, [&](Batch batch) {
      briefing.renumbering.apply(batch, letter::kOrigin);
      pile.batches.push_back(run.rejections().store().put(batch));
    });
  };
  for (const Letters& letters : briefing.letters)
    load(letters, Letters::Recurring, letters.recurring);
  for (const std::vector<Letters>& attempt : briefing.earlier_letters) {
    for (const Letters& letters : attempt) load(letters, Letters::OfCauses, letters.of_causes);
  }
  return run.dead_letters().write();
}

}  // namespace headrace::cluster

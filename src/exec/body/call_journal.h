// A run starts again when a failed row takes its group with it. A body that is not pure must not
// notice, so its answers are written down, and given again when the same rows come again.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "exec/failure/id_set.h"
#include "plan/function_body.h"
#include "storage/local_file.h"

namespace headrace {

class SpillSpace;

/// Thread-safe. It is all on disk: a log of answers, and a hash table over the log.
class CallJournal {
 public:
  explicit CallJournal(SpillSpace& spill);

  /// From now on, each answer so far can be recalled once.
  void start_attempt();

  /// Answers the input's items, and has `call` answer those that are new. `identity` tells apart
  /// rows that look alike to the body.
  BodyResult recall_or_call(const BodyInput& input, std::span<const Column> identity,
                            std::span<const Field> writes,
                            const std::function<BodyResult(const BodyInput&)>& call);

 private:
  struct Entry;
  struct Slot;

  /// The place of the key's slot, or of the free one that it would take.
  std::uint64_t find_slot(WideId key, Slot& slot) const;
  std::optional<std::string> recall(WideId key);
  void append(std::span<const WideId> keys, std::span<const std::string> answers);

  SpillSpace& spill_;
  std::mutex mutex_;
  LocalFile log_;
  std::uint64_t log_bytes_ = 0;
  std::uint64_t entries_ = 0;
  LocalFile table_;
  std::uint64_t slots_ = 0;
};

}  // namespace headrace

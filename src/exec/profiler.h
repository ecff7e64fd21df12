// Measures a run. Each worker's time and spilling are charged to the step that it is in, so the
// cost is two readings of the clock for each batch and step, and nothing for each row.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "exec/operator.h"
#include "plan/explain/measurements.h"
#include "plan/step.h"

namespace headrace {

class Run;
struct Plan;

/// When things happened, in nanoseconds from the start of the run. Its size is bounded.
struct Timeline {
  struct Slice {
    /// The step that was finishing, and so made the pieces.
    StepId step = 0;
    std::int64_t begin = 0;
    std::int64_t end = 0;
    std::uint64_t pieces = 0;
    std::uint64_t rows = 0;
  };

  /// All before this was abandoned, as the run started again.
  std::int64_t last_attempt = 0;
  std::vector<Slice> finishes;
  /// For each worker, its pieces. In a long run, neighbours share a slice.
  std::vector<std::vector<Slice>> workers;
};

/// For one run. Calls that name a worker come from that worker's thread, the others from the thread
/// that runs the plan, which is worker 0.
class Profiler {
 public:
  /// Charges a worker's time to a step while it lives. Does nothing without a profiler.
  class Charge {
   public:
    Charge(Profiler* profiler, unsigned worker, StepId step);
    Charge(const Charge&) = delete;
    ~Charge();

   private:
    Profiler* profiler_;
    unsigned worker_;
    StepId outer_ = kNoStep;
  };

  /// A worker that is charged to this is idle.
  static constexpr StepId kNoStep = ~StepId{0};

  Profiler();
  ~Profiler();

  // For the executor.

  /// Forgets an earlier attempt, but for its time.
  void begin_attempt(const Run& run);
  /// Between these two, a step learns that an input has ended, or finishes.
  void begin_finishing(const Run& run, StepId step);
  void end_finishing(const Run& run);
  StepId finishing() const { return finishing_; }

  /// Between these two, all workers run pieces. The rest of a step's finishing is serial.
  void begin_stage() { in_stage_ = true; }
  void end_stage();
  /// With 1, the worker starts something that no other can do meanwhile, and with -1 it ends that.
  void add_serial(unsigned worker, int sections);
  /// Time spent waiting for another worker's serial section counts as no work.
  void set_waiting(unsigned worker, bool waits);

  void begin_piece(unsigned worker);
  void end_piece(unsigned worker, std::uint64_t rows);
  /// `consumer`, counting what `input` brings to it and charging its time to `step`.
  std::unique_ptr<Consumer> metered(std::unique_ptr<Consumer> consumer, const Worker& worker,
                                    StepId step, std::size_t input);
  void add_body_time(unsigned worker, StepId step, const BodyMeasurements& time);
  void add_dropped(unsigned worker, StepId step, std::size_t moved_filter, std::uint64_t rows);

  // Once the run has ended.

  /// All but what RunResult tells.
  Measurements measurements() const;
  Timeline timeline() const;

 private:
  struct Lane;
  class Meter;

  std::int64_t now() const;
  /// Returns the step that was charged until now.
  StepId charge_to(unsigned worker, StepId step);

  std::int64_t start_ = 0;
  std::int64_t attempt_start_ = 0;
  unsigned attempts_ = 0;
  std::vector<Lane> lanes_;
  std::vector<StepMeasurements> steps_;
  std::vector<Timeline::Slice> finishes_;

  StepId finishing_ = kNoStep;
  bool in_stage_ = false;
  std::int64_t finishing_since_ = 0;
  std::uint64_t spilled_before_ = 0;
};

}  // namespace headrace

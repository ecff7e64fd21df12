// What reading has shown about the input files. It lasts from one attempt at a plan to the next.
//
// Order is verified while rows stream on, so all that comes from a file is provisional until its
// end. A Source that meets an inversion ends the attempt; the rest is verified, and the run starts
// again, once, with the unsorted files sorted.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/diagnostic.h"

namespace headrace {

class Run;
struct Plan;

/// Thread-safe. Files are numbered as in `Plan::files`.
class SourceFindings {
 public:
  explicit SourceFindings(const Plan& plan);
  ~SourceFindings();

  /// Called when an attempt has failed: verifies the order of every file that is not verified yet.
  /// Returns whether a file has newly been found to need repair, in which case the failure counts
  /// for nothing and the run starts again. Raises E366 where repair is not allowed.
  bool finish_verifying(Run& run);

  /// W307 for each repaired file.
  std::vector<Diagnostic> repairs() const;

  /// For a file that has been read to its end: its rows, and how many of them had a type failure.
  std::uint64_t rows(std::size_t file) const;
  std::uint64_t failed_rows(std::size_t file) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace headrace

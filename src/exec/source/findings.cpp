#include "exec/source/findings.h"

#include <sys/stat.h>

#include <algorithm>

#include "exec/run.h"
#include "exec/source/scan.h"
#include "exec/spill/spill_space.h"

namespace headrace {
namespace {

/// Calls `visit(step, file)` for each file that the plan reads, in the sequence of `Plan::files`.
template <class Visit>
void for_each_file(const Plan& plan, Visit visit) {
  for (const Step& step : plan.steps) {
    const Read* const read = step.as<Read>();
    for (std::size_t i = 0; read != nullptr && i < read->file_count; ++i) {
      visit(step, read->first_file + i);
    }
  }
}

bool may_read_twice(const Plan& plan) {
  return std::ranges::any_of(plan.schedule, [&](StepId id) {
    const Step& step = plan.steps[id];
    const Read* const read = step.as<Read>();
    return read != nullptr && (!read->declared_order.empty() || read->rejects_whole_file ||
                               !step.failure.correlation_key.empty());
  });
}

bool is_pipe(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

File copy_of(Run& run, const std::string& path) {
  constexpr std::size_t kBlockBytes = std::size_t{256} << 10;
  const File pipe = File::open_for_reading(path);
  File copy = run.spill().create_file();
  const Buffer block(kBlockBytes);
  while (const std::size_t bytes = pipe.read(block.data(), block.size())) {
    run.check_interrupted();
    copy.write({block.data(), bytes});
    run.spill().count_written(bytes);
  }
  return copy;
}

}  // namespace

SourceFindings::SourceFindings(const Plan& plan) : plan_(plan), files_(plan.files.size()) {}

bool SourceFindings::finish_verifying(Run& run) {
  for (const StepId id : plan_.schedule) {
    if (plan_.steps[id].as<Read>() != nullptr) verify_order(run, plan_.steps[id]);
  }
  bool found = false;
  for_each_file(plan_, [&](const Step& step, std::size_t file) {
    const std::optional<Inversion> inversion = files_[file].order.inversion();
    if (!inversion || files_[file].repaired) return;
    if (!step.as<Read>()->repair_unsorted) unsorted_file(plan_, step, file, *inversion).raise();
    files_[file].repaired = true;
    found = true;
  });
  return found;
}

std::vector<Diagnostic> SourceFindings::repairs() const {
  std::vector<Diagnostic> warnings;
  for_each_file(plan_, [&](const Step& step, std::size_t file) {
    if (!files_[file].repaired) return;
    warnings.push_back(unsorted_file(plan_, step, file, *files_[file].order.inversion()));
  });
  return warnings;
}

InputFile SourceFindings::input(Run& run, std::size_t file) {
  const InputFile& planned = plan_.files[file].input;
  std::optional<File>& copy = files_[file].copy;
  if (!copy && planned.size == 0 && is_pipe(planned.path) && may_read_twice(plan_)) {
    // If copying fails, what it took from the pipe is gone, and a second try would wait for ever.
    copy = run.spill().create_file();
    copy = copy_of(run, planned.path);
  }
  if (!copy) return planned;
  InputFile copied = planned;
  copied.path = formatted("/proc/self/fd/{}", copy->descriptor());
  copied.size = copy->size();
  return copied;
}

}  // namespace headrace

#include "exec/source/findings.h"

#include <algorithm>

#include "exec/kept/kept_table.h"
#include "exec/run.h"
#include "exec/source/look_ahead.h"
#include "exec/source/scan.h"
#include "exec/spill/spill_file.h"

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

template <class Test>
bool any_read(const Plan& plan, Test test) {
  return std::ranges::any_of(plan.schedule, [&](StepId id) {
    const Read* const read = plan.steps[id].as<Read>();
    return read != nullptr && test(plan.steps[id], *read);
  });
}

bool may_start_again(const Plan& plan) {
  return may_repair_order(plan) || any_read(plan, [&](const Step& step, const Read& read) {
           const bool has_groups = read.rejects_whole_file || !step.failure.correlation_key.empty();
           return has_groups && plan.settings.errors.continues;
         });
}

/// Its order is verified to the end after a failure or a limit, and several Sources may name it.
bool may_read_twice(const Plan& plan, const std::string& path) {
  std::size_t passes = 0;
  for_each_file(plan, [&](const Step& step, std::size_t file) {
    if (plan.files[file].input.path != path) return;
    passes += step.as<Read>()->declared_order.empty() ? 1 : 2;
  });
  return passes > 1 || may_start_again(plan);
}

}  // namespace

bool may_repair_order(const Plan& plan) {
  return any_read(plan, [](const Step& /*step*/, const Read& read) {
    return read.repair_unsorted && !read.declared_order.empty();
  });
}

bool has_provisional_rows(const Plan& plan) {
  return may_start_again(plan) || any_read(plan, [](const Step& /*step*/, const Read& read) {
           return !read.declared_order.empty();
         });
}

SourceFindings::SourceFindings(const Plan& plan) : plan_(plan), files_(plan.files.size()) {}

bool SourceFindings::finish_verifying(Run& run) {
  for (const StepId id : plan_.schedule) {
    if (plan_.steps[id].as<Read>() != nullptr) verify_order(run, plan_.steps[id]);
  }
  return plan_repairs();
}

bool SourceFindings::has_repairs() const {
  return std::ranges::any_of(files_, &FileFindings::repaired);
}

bool SourceFindings::plan_repairs() {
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

void SourceFindings::note_cut(std::size_t source) {
  if (!std::ranges::contains(cut_sources_, source)) cut_sources_.push_back(source);
}

InputFile SourceFindings::input(Run& run, std::size_t file) {
  const InputFile& planned = plan_.files[file].input;
  if (planned.member) {
    InputFile member = planned;
    member.member->scratch_folder = run.spill().folder();
    return member;
  }
  if (!is_pipe(planned)) return planned;
  const auto first = std::ranges::find_if(
      plan_.files, [&](const PlannedFile& each) { return each.input.path == planned.path; });
  std::shared_ptr<const ReadFile>& copy = files_[first - plan_.files.begin()].copy;
  if (!copy && may_read_twice(plan_, planned.path)) {
    // If copying fails, what it took from the pipe is gone, and a second try would wait for ever.
    copy = std::make_shared<LocalFile>(run.spill().create_file());
    copy = run.spill().spool({}, *open_input(planned), [&run] { run.check_interrupted(); });
  }
  if (!copy) return planned;
  InputFile copied = planned;
  copied.copy = copy;
  copied.size = copy->size();
  return copied;
}

const MemoryTable& SourceFindings::table(Run& run, const Read& read) {
  const bool is_read_once =
      read.declared_order.empty() && !may_start_again(plan_) && !may_look_ahead_in_table(read);
  if (is_read_once || !read.table->shape().is_one_shot) return *read.table;
  FileFindings& first = files_[read.first_file];
  // What a failed copy took from the stream is gone.
  if (first.copy_failure) std::rethrow_exception(first.copy_failure);
  try {
    if (!first.table_copy) first.table_copy = spool_table(run, read);
  } catch (...) {
    first.copy_failure = std::current_exception();
    throw;
  }
  return *first.table_copy;
}

}  // namespace headrace

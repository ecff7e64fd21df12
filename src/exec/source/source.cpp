#include "exec/source/source.h"

#include <algorithm>

#include "exec/run.h"
#include "exec/sort/sorter.h"
#include "exec/source/findings.h"
#include "exec/source/scan.h"

namespace headrace {
namespace {

class Source final : public Operator {
 public:
  Source(Run& run, const Step& step)
      : run_(run), step_(step), read_(*step.as<Read>()), splits_(splits_of(run, read_)) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& /*worker*/,
                                     Receiver& /*next*/) override {
    fail_check("a Source has no input", __FILE_NAME__, __LINE__);
  }

  void finish(Outlet& outlet) override {
    Scan scan(run_, step_, Scan::Purpose::Deliver);
    const auto is_repaired = [&](const Split& split) {
      return run_.sources().file(split.file).repaired;
    };
    for (auto next = splits_.begin(); next != splits_.end();) {
      if (is_repaired(*next)) {
        read_sorted(scan, *next++, outlet);
      } else {
        const auto end = std::find_if(next, splits_.end(), is_repaired);
        scan.read({std::exchange(next, end), end}, outlet);
      }
    }
    confirm_order();
    scan.report_keys();
  }

 private:
  void read_sorted(Scan& scan, Split& split, Outlet& outlet) {
    const std::unique_ptr<Operator> sorter =
        make_sorter(run_, run_.memory(step_), {.keys = read_.declared_order});
    scan.read({&split, 1}, *run_.outlet_into(*sorter));
    sorter->end_input(0);
    sorter->finish(outlet);
  }

  /// A limit may have ended the reading early, but only a whole file shows which rows come first.
  void confirm_order() {
    if (!read_.sample_rows) verify_order(run_, step_);
    for (const Split& split : splits_) {
      const FileFindings& findings = run_.sources().file(split.file);
      const std::optional<Inversion> inversion = findings.order.inversion();
      if (inversion && !findings.repaired)
        unsorted_file(run_.plan(), step_, split.file, *inversion).raise();
    }
  }

  Run& run_;
  const Step& step_;
  const Read& read_;
  std::span<Split> splits_;
};

}  // namespace

std::unique_ptr<Operator> make_source(Run& run, const Step& step) {
  return std::make_unique<Source>(run, step);
}

}  // namespace headrace

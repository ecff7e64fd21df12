#include "exec/failure/sample_doubts.h"

#include "exec/run.h"
#include "exec/source/findings.h"
#include "plan/sample.h"

namespace headrace {

std::optional<std::string> doubt_about_rows(const Run& run, const Step& step) {
  const std::vector<NodeId>& cut = run.sources().cut_sources();
  if (cut.empty()) return std::nullopt;
  const std::optional<NodeId> from =
      sample_effects(run.plan(), cut)[run.id_of(step)].unfaithful_from;
  if (!from) return std::nullopt;
  return formatted("`{}` saw only part of its input", printable(run.plan().nodes[*from].name));
}

Diagnostic doubtful_failure(const Run& run, const Step& step, std::string_view doubt,
                            const Diagnostic& failure) {
  return Diagnostic::warning(kDoubtfulFailure,
                             formatted("the sample cannot tell whether `{}` fails in a run, as {}",
                                       printable(run.node(step).name), doubt))
      .at(failure.span)
      .note("on the sample, " + Error(failure).diagnostic().message)
      .help("`headrace explain --analyze` runs on all rows, and writes nothing");
}

}  // namespace headrace

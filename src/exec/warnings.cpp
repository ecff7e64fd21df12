#include "exec/warnings.h"

#include <algorithm>
#include <set>

#include "plan/plan.h"
#include "plan/steps/read.h"

namespace headrace {
namespace {

/// Absent if the count gives no cause for a warning.
std::optional<Diagnostic> worded(const Plan& plan, const Warning& warning) {
  const Tally* const tally = std::get_if<Tally>(&warning);
  if (tally == nullptr) return std::get<Diagnostic>(warning);
  const std::string& node = plan.nodes[plan.steps[tally->step].node].name;
  const Read* const read = plan.steps[tally->step].as<Read>();
  if (read == nullptr) {
    return Diagnostic::warning(
        "W424", formatted("`{}`: {} ({})", node, tally->subject, counted(tally->rows, "row")));
  }
  if (tally->rows > 0) return std::nullopt;
  const ColumnSpec& column = *std::ranges::find(
      read->options.columns, tally->subject, [](const ColumnSpec& each) { return each.name.text; });
  return Diagnostic::warning("W540", formatted("no row of `{}` had the key `{}`", node,
                                               printable(column.name_in_file())))
      .at(column.name.span, "read as null in every row")
      .help("check its spelling against the input");
}

}  // namespace

void Warnings::add(Warning warning) {
  const auto absorbs = Overloaded{
      [](Diagnostic& earlier, Diagnostic& added) { return earlier.message == added.message; },
      [](Tally& earlier, Tally& added) {
        if (earlier.step != added.step || earlier.subject != added.subject) return false;
        earlier.rows += added.rows;
        return true;
      },
      [](auto& /*earlier*/, auto& /*added*/) { return false; }};
  for (Warning& earlier : all) {
    if (std::visit(absorbs, earlier, warning)) return;
  }
  all.push_back(std::move(warning));
}

void Warnings::show(const Plan& plan, const std::function<void(const Diagnostic&)>& warn) const {
  std::set<std::string> shown;
  for (const Warning& warning : all) {
    const std::optional<Diagnostic> diagnostic = worded(plan, warning);
    if (diagnostic && shown.insert(diagnostic->message).second) warn(*diagnostic);
  }
}

}  // namespace headrace

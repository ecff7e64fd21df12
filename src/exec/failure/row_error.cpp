#include "exec/failure/row_error.h"

#include "column/print.h"

namespace headrace {

std::optional<Origin> origin_of(const FailureSite& site, const Batch& batch, Row row) {
  if (!site.origin || batch[*site.origin].is_null(row)) return std::nullopt;
  return Origin::unpack(batch[*site.origin].values<std::int64_t>()[row]);
}

std::string cause_of(const RowFailure& failure) {
  if (failure.route.empty()) return failure.message;
  return formatted("{}, in the condition of branch `{}`", failure.message, failure.route);
}

std::string group_place(const Plan& plan, std::span<const Field> keys, const Batch& batch,
                        Row row) {
  std::vector<std::string> values;
  std::string file;
  for (const Field& key : keys) {
    const Value value = batch[key.id].value(row);
    if (key.name == hidden_name::kFile) {
      file = " in " + printable(plan.files[value.as<std::int64_t>()].input.name, 1000);
    } else {
      values.push_back(value.is_null() ? key.name + " null"
                                       : formatted("{} `{}`", key.name, printable(to_text(value))));
    }
  }
  return values.empty() ? file : " on the group with " + join(values) + file;
}

Diagnostic row_error(const Plan& plan, const Step& step, const Batch& batch,
                     const RowFailure& failure) {
  const PlannedNode& node = plan.nodes[step.node];
  const bool reading = step.inputs.empty();
  std::string place;
  if (const auto origin = origin_of(step.failure, batch, failure.row)) {
    place = formatted(" on row {} of {}", origin->row,
                      printable(plan.files[origin->file].input.name, 1000));
  } else if (!reading) {
    place = group_place(plan, step.failure.row, batch, failure.row);
  }
  if (!failure.field.empty()) {
    place += formatted(", {} `{}`", reading ? "column" : "field", printable(failure.field));
  }

  Diagnostic error = Diagnostic::error(
      reading ? "E126" : "", formatted("`{}` failed{}: {}", node.name, place, cause_of(failure)));
  error.at(failure.span ? failure.span : node.span);
  const std::string value = printable(failure.value);
  if (!value.empty() && !failure.message.contains(value))
    error.note(formatted("the value is `{}`", value));
  if (step.failure.category.empty()) return error;
  if (plan.settings.errors.continues) {
    error.help("to go on past such rows, say where they go: `error_handling.dlq.path`");
  } else {
    error.help(
        "to set such rows aside and go on, use `error_handling: {strategy: continue, dlq: "
        "{path: rejected.csv}}`");
  }
  return error.exits(reading || node.type == "sink" ? ExitCode::Io : ExitCode::Data);
}

}  // namespace headrace

#include "exec/failure/row_error.h"

#include <algorithm>
#include <cctype>

#include "column/nested.h"
#include "format/column_parser.h"

namespace headrace {
namespace {

/// As a shell would read it back.
std::string shell_word(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_-./").contains(letter);
  };
  if (std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : printable(word, 1000))
    quoted += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  return quoted + "'";
}

/// The node or port whose rows reach the step, as `peek` names it. For a Combine, the driver.
/// Nothing if the node makes those rows itself.
std::optional<std::string> input_name(const Plan& plan, const Step& step) {
  const Step* feeder = &step;
  const auto is_port = [&](const PlannedNode::Port& port) {
    return &plan.steps[port.step] == feeder;
  };
  while (feeder->node == step.node) {
    if (feeder->inputs.empty()) return std::nullopt;
    feeder = &plan.steps[feeder->inputs.back()];
  }
  // Rows that are held leave by a step after the port's.
  const PlannedNode& node = plan.nodes[feeder->node];
  for (; node.ports.size() > 1 && !feeder->inputs.empty();
       feeder = &plan.steps[feeder->inputs[0]]) {
    const auto port = std::ranges::find_if(node.ports, is_port);
    if (port == node.ports.end()) continue;
    return port->name.empty() ? node.name : node.name + "." + port->name;
  }
  return node.name;
}

void suggest_peek(const Plan& plan, const Step& step, Diagnostic& error) {
  const PlannedNode* outermost = &plan.nodes[step.node];
  const std::optional<std::string> input = input_name(plan, step);
  if (!input) return;
  while (outermost->inside) outermost = &plan.nodes[*outermost->inside];
  // A graph that was built in code has no file.
  if (!outermost->span) return;
  error.help(formatted("to see the rows that reach it: `headrace peek {} --at {}`",
                       shell_word(outermost->span.in_file().source->name), shell_word(*input)));
}

}  // namespace

std::optional<Origin> origin_of(std::optional<ColumnId> origins, const Batch& batch, Row row) {
  if (!origins || batch[*origins].is_null(row)) return std::nullopt;
  return Origin::unpack(batch[*origins].values<std::int64_t>()[row]);
}

std::string row_of_file(const Plan& plan, Origin origin) {
  return formatted("row {} of {}", Diagnostic::kRow,
                   printable(plan.files[origin.file].input.name, 1000));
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
      values.push_back(value.is_null()
                           ? key.name + " null"
                           : formatted("{} `{}`", key.name,
                                       printable(shown_text(batch[key.id], row, key.type))));
    }
  }
  return values.empty() ? file : " on the group with " + join(values) + file;
}

Diagnostic row_error(const Plan& plan, const Step& step, const Batch& batch,
                     const RowFailure& failure) {
  const PlannedNode& node = plan.nodes[step.node];
  const bool reading = step.inputs.empty();
  std::string place;
  if (const auto origin = origin_of(step.failure.origin, batch, failure.row)) {
    place = " on " + row_of_file(plan, *origin);
  } else if (!reading) {
    place = group_place(plan, std::vector<Field>(step.failure.row), batch, failure.row);
  }
  if (!failure.field.empty()) {
    place += formatted(", {} `{}`", reading ? "column" : "field", printable(failure.field));
  }

  Diagnostic error =
      Diagnostic::error(reading ? "E126" : "E420",
                        formatted("`{}` failed{}: {}", node.name, place, cause_of(failure)));
  error.at(failure.span ? failure.span : node.span);
  const std::string value = printable(failure.value);
  if (!value.empty() && !failure.message.contains(value))
    error.note(formatted("the value is `{}`", value));
  if (failure.category == kTwoReadings) {
    error.help("say how it is written: a date's `format`, or the Source's `decimal_separator`");
    return error.exits(ExitCode::Io);
  }
  if (step.failure.category.empty()) return error;
  suggest_peek(plan, step, error);
  error.help(
      "to set such rows aside and go on, use `error_handling: {strategy: continue, dlq: "
      "{path: rejected.csv}}`");
  return error.exits(reading || node.kind == NodeKind::Sink ? ExitCode::Io : ExitCode::Data);
}

}  // namespace headrace

#include "exec/failure/group_finder.h"

#include <algorithm>

#include "column/parse.h"
#include "exec/failure/row_error.h"
#include "plan/steps/pass_through.h"
#include "plan/steps/read.h"

namespace headrace {
namespace {

/// A Source rejects a row with its cells still text. Null if the key itself is at fault.
Value parsed_cell(const Read& read, const Field& field, Value raw) {
  if (raw.kind() != Kind::String || is_boxed(field.type.kind)) return raw;
  const std::string& text = raw.as<std::string>();
  const auto column = std::ranges::find(read.fields, field.id, &Field::id) - read.fields.begin();
  for (const DatePattern& format : read.options.columns[column].date_formats) {
    if (const auto value = format.parse(field.type.kind, text)) return *value;
  }
  return parse_scalar(field.type.kind, text).value_or(Value());
}

std::optional<GroupId> keyed_group(const Step& gate, const Step& step, const Batch& batch,
                                   Row row) {
  std::vector<Value> key;
  for (const Field& field : gate.as<Gate>()->key) {
    if (const Read* read = step.as<Read>()) {
      key.push_back(parsed_cell(*read, field, batch[field.id].value(row)));
      continue;
    }
    const std::vector<Field>& carried = step.failure.correlation_key;
    const auto found = std::ranges::find(
        carried, std::string(hidden_name::kCorrelationPrefix) + field.name, &Field::name);
    if (found == carried.end()) return std::nullopt;
    key.push_back(batch[found->id].value(row));
  }
  return group_of_key(gate.node, key);
}

bool same_key_names(const Step& a, const Step& b) {
  return std::ranges::equal(a.as<Gate>()->key, b.as<Gate>()->key, {}, &Field::name, &Field::name);
}

}  // namespace

GroupFinder::GroupFinder(const Plan& plan) : plan_(plan), gates_(plan.steps.size()) {
  for (const StepId id : plan.schedule) {
    const Step& step = plan.steps[id];
    if (step.as<Gate>() == nullptr) continue;
    StepId read = id;
    while (!plan.steps[read].inputs.empty()) read = plan.steps[read].inputs.front();
    gates_[read].push_back(&step);
  }
  for (const StepId id : plan.schedule) {
    for (const StepId input : plan.steps[id].inputs) {
      for (const Step* gate : gates_[input]) {
        if (!std::ranges::contains(gates_[id], gate)) gates_[id].push_back(gate);
      }
    }
  }
}

std::vector<GroupId> GroupFinder::groups_of(StepId id, const Batch& batch, Row row) const {
  const Step& step = plan_.steps[id];
  const std::optional<Origin> origin = origin_of(step.failure.origin, batch, row);
  const auto own = std::ranges::find_if(gates_[id], [&](const Step* gate) {
    return origin && gate->node == plan_.files[origin->file].source;
  });
  const Step* const own_gate = own == gates_[id].end() ? nullptr : *own;

  std::vector<GroupId> groups;
  for (const Step* gate : gates_[id]) {
    if (gate->as<Gate>()->key.empty()) {
      if (gate == own_gate) groups.push_back(group_of_file(origin->file));
      continue;
    }
    // Where Sources share a key's name, the key is that of the row's own Source.
    if (own_gate != nullptr && gate != own_gate && same_key_names(*gate, *own_gate)) continue;
    if (const auto group = keyed_group(*gate, step, batch, row)) groups.push_back(*group);
  }
  return groups;
}

}  // namespace headrace

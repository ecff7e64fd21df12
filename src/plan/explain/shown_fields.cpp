#include "plan/explain/shown_fields.h"

#include "plan/steps/write.h"

namespace headrace {

std::vector<Field> shown_fields(const Plan& plan, const PlannedNode::Port& port) {
  const Write* const write = plan.steps[port.step].as<Write>();
  if (write == nullptr) return port.schema.fields;
  std::vector<Field> fields;
  for (std::size_t i = 0; i < write->sources.size(); ++i) {
    Type type = write->request.types[i];
    const std::optional<int> scale = write->sources[i].scale;
    if (scale && type.kind == Kind::Decimal) type.scale = static_cast<std::int8_t>(*scale);
    fields.push_back({write->request.names[i], type});
  }
  fields.insert(fields.end(), write->partition_keys.begin(), write->partition_keys.end());
  return fields;
}

}  // namespace headrace

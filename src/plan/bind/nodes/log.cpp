#include "plan/bind/nodes/transform.h"

namespace headrace {
namespace {

cxl::ExprPtr as_map(std::span<const Field> fields) {
  cxl::Expr map{.op = cxl::Op::Map, .type = {Kind::Map}};
  for (const Field& field : fields) {
    map.args.push_back(cxl::literal(Value(field.name)));
    map.args.push_back(cxl::column(field));
  }
  return std::make_shared<const cxl::Expr>(std::move(map));
}

}  // namespace

cxl::Statements bind_logs(const Binder& binder, const TransformSpec& spec, const Schema& row,
                          cxl::Statement::Occasion when) {
  cxl::Statements traces;
  for (const TransformSpec::Log& log : spec.logs) {
    if (log.when != when) continue;
    cxl::Statement trace{.action = cxl::Statement::Action::Trace,
                         .level = log.level,
                         .occasion = when,
                         .every = log.every};
    if (log.fields.empty()) {
      trace.expr = cxl::literal(Value(log.message));
    } else {
      trace.message = printable(log.message, 2000) + ' ';
      trace.expr = as_map(binder.fields(row, log.fields, "fields"));
    }
    if (log.condition) trace.guard = cxl::check_condition(*log.condition, binder.scope(row));
    traces.push_back(std::move(trace));
  }
  return traces;
}

}  // namespace headrace

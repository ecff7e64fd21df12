#include "plan/bind/sink/sink.h"

#include <algorithm>
#include <map>

#include "cxl/function.h"
#include "format/arrow/types.h"
#include "format/memory_table.h"
#include "plan/steps/aggregate.h"
#include "plan/steps/call.h"
#include "plan/steps/compute.h"
#include "plan/steps/pass_through.h"
#include "plan/steps/read.h"

namespace headrace {
namespace {

/// For a decimal whose scale varies by value. It leaves 20 digits before the point.
constexpr int kOpenScale = 18;

/// As `spec` declares it. `otherwise` gives what the declaration leaves open.
StoredType declared_type(const ColumnSpec& spec, const std::optional<StoredType>& otherwise) {
  if (spec.multiple) {
    ColumnSpec element = spec;
    element.multiple = false;
    if (element.stored && element.stored->kind == Kind::Array) element.stored.reset();
    const bool is_list = otherwise && otherwise->kind == Kind::Array;
    return arrow_c::list_type(
        declared_type(element, is_list ? std::optional(otherwise->children[0]) : std::nullopt));
  }
  const Kind kind = spec.type.kind;
  const bool agrees = otherwise && (otherwise->kind == kind || kind == Kind::Any);
  StoredType type = agrees ? *otherwise : default_stored_type(spec.type);
  if (kind == Kind::DateTime && spec.stored && spec.stored->kind == kind) return *spec.stored;
  if (kind != Kind::Decimal) return type;
  const int scale = spec.type.scale == Type::kUnknownScale ? type.scale : spec.type.scale;
  const bool is_open = spec.type.scale == Type::kUnknownScale && scale == kOpenScale;
  const int precision =
      is_open ? type.precision
              : spec.precision.value_or(scale == type.scale ? type.precision : Decimal::kMaxDigits);
  return arrow_c::decimal_type(precision, std::min(scale, precision));
}

/// Follows columns back through the steps that only copy or pick values.
class Origins {
 public:
  explicit Origins(const Plan& plan, bool with_lists = false) {
    for (const Step& step : plan.steps) {
      if (with_lists) add_lists(step);
      add(step);
    }
  }

  /// Absent if any of the column's values are computed.
  std::optional<StoredType> type_of(ColumnId id) const {
    const auto found = types_.find(id);
    return found == types_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  /// While binding, a step follows its inputs.
  void add(const Step& step) {
    if (const Read* read = step.as<Read>()) {
      for (std::size_t i = 0; i < read->fields.size(); ++i) {
        const ColumnSpec& spec = read->options.columns[i];
        const bool was_computed = read->table && !read->table->shape().settled.empty();
        if (spec.stored ? spec.stored->kind == Kind::Any : was_computed) continue;
        types_.emplace(read->fields[i].id, declared_type(spec, spec.stored));
      }
    } else if (const Compute* compute = step.as<Compute>()) {
      for (const cxl::Statement& each : compute->statements) {
        if (each.action == cxl::Statement::Action::Assign && each.expr->op == cxl::Op::Column) {
          copy({&each.expr->column, 1}, each.target);
        }
      }
    } else if (const BodyStep* body = body_step(step)) {
      for (std::size_t i = 0; i < body->writes.size(); ++i) {
        const ColumnSpec& spec = body->declared.columns[i];
        if (!spec.multiple && !spec.precision && !spec.stored) continue;
        types_.emplace(body->writes[i].id, declared_type(spec, spec.stored));
      }
    } else if (const Merge* merge = step.as<Merge>()) {
      for (const Merge::Output& output : merge->outputs) copy(output.from, output.id);
    } else if (const Aggregate* aggregate = step.as<Aggregate>()) {
      using enum cxl::AggregateFunction;
      for (const Total& total : aggregate->totals) {
        if (std::ranges::contains(std::array{Min, Max, First, Last}, total.function)) {
          copy({&total.args[0].id, 1}, total.result.id);
        }
      }
    }
  }

  void add_lists(const Step& step) {
    const auto add_list = [&](ColumnId id, Kind element) {
      if (is_boxed(element) || element == Kind::Decimal || element == Kind::DateTime) return;
      types_.emplace(id, arrow_c::list_type(arrow_c::scalar_type(element)));
    };
    if (const Compute* compute = step.as<Compute>()) {
      for (const cxl::Statement& each : compute->statements) {
        const bool splits = each.action == cxl::Statement::Action::Assign &&
                            each.expr->op == cxl::Op::Call && each.expr->function->name == "split";
        if (splits) add_list(each.target, Kind::String);
      }
    } else if (const Aggregate* aggregate = step.as<Aggregate>()) {
      for (const Total& total : aggregate->totals) {
        if (total.function == cxl::AggregateFunction::Collect)
          add_list(total.result.id, total.args[0].type.kind);
      }
    }
  }

  void copy(std::span<const ColumnId> from, ColumnId to) {
    std::optional<StoredType> type = StoredType{};
    for (const ColumnId id : from) {
      const std::optional<StoredType> part = type_of(id);
      type = type && part ? arrow_c::common_form(*type, *part) : std::nullopt;
    }
    if (type) types_.emplace(to, *std::move(type));
  }

  std::map<ColumnId, StoredType> types_;
};

}  // namespace

std::vector<std::optional<StoredType>> types_at_source(const Plan& plan,
                                                       const std::vector<Field>& fields,
                                                       bool with_lists) {
  const Origins origins(plan, with_lists);
  std::vector<std::optional<StoredType>> types;
  types.reserve(fields.size());
  for (const Field& field : fields) types.push_back(origins.type_of(field.id));
  return types;
}

StoredType default_stored_type(Type type) {
  if (type.kind != Kind::Decimal) return arrow_c::scalar_type(type.kind);
  return arrow_c::decimal_type(Decimal::kMaxDigits,
                               type.scale == Type::kUnknownScale ? kOpenScale : type.scale);
}

void choose_stored_types(const Binder& binder, const SinkSpec& spec, Write& write) {
  const Origins origins(binder.plan());
  WriteRequest& request = write.request;
  for (std::size_t i = 0; i < request.names.size(); ++i) {
    Write::Source& source = write.sources[i];
    const Type type = request.types[i];
    const std::optional<StoredType> origin = source.id ? origins.type_of(*source.id) : std::nullopt;
    StoredType stored = origin.value_or(default_stored_type(type));
    std::string name_in_file = request.names[i];
    for (const ColumnSpec& declared : spec.schema) {
      if (declared.name.text != request.names[i]) continue;
      stored = declared_type(declared, stored);
      name_in_file = declared.name_in_file();
    }
    // A quotient has no last digit. What was read has one, and is never rounded unasked.
    if (type.kind == Kind::Decimal && type.scale == Type::kUnknownScale && !origin) {
      source.scale = stored.scale;
    }
    stored.name = std::move(name_in_file);
    request.stored.push_back(std::move(stored));
  }
}

}  // namespace headrace

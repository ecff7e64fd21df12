#include "plan/explain/wording.h"

#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "base/utf8.h"
#include "plan/steps/call.h"
#include "plan/steps/compute.h"
#include "plan/steps/read.h"
#include "plan/steps/write.h"

namespace headrace {
namespace {

using Action = cxl::Statement::Action;

constexpr std::pair<std::string_view, std::string_view> kMeanings[] = {
    {": $first arrival, ", ": "}, {"$first arrival", "each group's first position"},
    {"$arrival", "position"},     {hidden_name::kExtras, "undeclared columns"},
    {hidden_name::kFile, "file"}, {"$position", "position"},
};

/// An argument of a total, a shared expression, or a hidden column on its way through a node.
bool is_internal(std::string_view name) {
  if (name.starts_with("$record.") || name.starts_with("$meta.")) return false;
  return name.starts_with('$') || name.starts_with('(');
}

/// A Route computes a flag for each branch, and a Cull one for its rules. Each port tests one.
bool is_port_filter(const Plan& plan, const Step& step) {
  const std::vector<PlannedNode::Port>& ports = plan.nodes[step.node].ports;
  return ports.size() > 1 && std::ranges::any_of(ports, [&](const PlannedNode::Port& port) {
           return &plan.steps[port.step] == &step;
         });
}

std::string branch_text(const Plan& plan, const cxl::Statement& flag) {
  const cxl::Expr* test = flag.expr.get();
  const bool follows_another = test->op == cxl::Op::And && test->args[0]->op == cxl::Op::Column &&
                               plan.columns[test->args[0]->column].name == "unmatched";
  if (follows_another) test = test->args[1].get();
  return formatted("{}to {} if {}", follows_another ? "else " : "", flag.route,
                   cxl::to_text(*test, plan.columns));
}

/// A shared expression is a column whose name is its text in parentheses.
std::string without_shared_names(std::string text) {
  for (auto open = text.find("`("); open != std::string::npos; open = text.find("`(", open + 1)) {
    const std::size_t close = text.find('`', open + 1);
    if (close != std::string::npos && text[close - 1] == ')') text.erase(close, 1).erase(open, 1);
  }
  return text;
}

/// As `emit a.*` does for each field.
bool only_carries(const Plan& plan, const cxl::Statement& statement) {
  if (statement.action != Action::Assign || statement.expr->op != cxl::Op::Column) return false;
  const std::string& name = plan.columns[statement.target].name;
  return statement.route.empty() && !is_internal(name) &&
         name == plan.columns[statement.expr->column].name;
}

/// Empty for one that the author did not write.
std::string statement_text(const Plan& plan, const Step& step, const cxl::Statement& statement) {
  if (statement.action != Action::Assign) return cxl::to_text(statement, plan.columns);
  if (!statement.route.empty()) return branch_text(plan, statement);
  const bool is_flag = plan.nodes[step.node].kind == NodeKind::Route;
  if (is_flag || is_internal(plan.columns[statement.target].name)) return {};
  return cxl::to_text(statement, plan.columns);
}

std::vector<std::string> actions_of(const Plan& plan, const Step& step, const Compute& compute) {
  std::vector<std::string> lines;
  std::vector<std::string> carried;
  for (const cxl::Statement& statement : compute.statements) {
    if (only_carries(plan, statement)) {
      carried.push_back(plan.columns[statement.target].name);
      continue;
    }
    const cxl::Expr& test =
        statement.expr->op == cxl::Op::Not ? *statement.expr->args[0] : *statement.expr;
    if (test.op == cxl::Op::Column && is_port_filter(plan, step)) continue;
    std::string line = statement_text(plan, step, statement);
    if (statement.moved_from)
      line += formatted(", for `{}`", plan.nodes[*statement.moved_from].name);
    if (!line.empty()) lines.push_back(without_shared_names(std::move(line)));
  }
  if (!carried.empty()) lines.insert(lines.begin(), "carry " + join(carried));
  return lines;
}

std::vector<std::string> actions_of(const Plan& plan, const Read& read) {
  if (read.file_count == 1 && plan.files[read.first_file].is_model) return {"from no file"};
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < read.file_count; ++i)
    bytes += plan.files[read.first_file + i].input.size;
  std::string line = "from " + (read.file_count == 1 ? plan.files[read.first_file].input.name
                                                     : counted(read.file_count, "file"));
  if (bytes > 0) line += formatted(" ({})", byte_size(bytes));
  if (!read.declared_order.empty()) line += ", verifying the declared order";
  return {line};
}

}  // namespace

std::string plain_words(std::string text) {
  for (const auto& [name, meaning] : kMeanings) {
    for (auto at = text.find(name); at != std::string::npos; at = text.find(name, at))
      text.replace(at, name.size(), meaning);
  }
  return text;
}

std::vector<std::string> actions_of(const Plan& plan, const Step& step) {
  if (step.as<Number>() != nullptr) return {};
  if (const Compute* compute = step.as<Compute>()) return actions_of(plan, step, *compute);
  if (const Read* read = step.as<Read>()) return actions_of(plan, *read);
  std::vector<std::string> lines = {plain_words(step.operation.describe(plan.columns))};
  if (const Write* write = step.as<Write>(); write != nullptr && write->any_row_order) {
    lines.emplace_back("no merge by position: pieces are written as they finish");
  }
  if (const Call* call = step.as<Call>(); call != nullptr && call->opaque) {
    lines.emplace_back(
        "its body can be called but not read: no filter passes it, the read is not narrowed, and "
        "order is lost");
    lines.emplace_back(
        "you can: filter and select before it, or declare the fields that it `reads` and `writes` "
        "(in Python, `map_batches`)");
  }
  if (const BodyStep* body = body_step(step); body != nullptr && body->calls_in_sequence()) {
    lines.emplace_back(
        "not declared `pure`, so it is called in row sequence, by one worker at a time");
  }
  return lines;
}

std::string with_commas(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, 1, ',');
  return digits;
}

std::string rounded_count(double count) {
  count = std::min(count, 1e18);
  const double unit = count < 100 ? 1 : std::pow(10, std::floor(std::log10(count)) - 1);
  return with_commas(static_cast<std::uint64_t>(std::round(count / unit) * unit));
}

std::string duration_text(double seconds) {
  if (seconds >= 1) return formatted("{:.2f} s", seconds);
  return formatted("{:.{}f} ms", seconds * 1000, seconds < 0.01 ? 1 : 0);
}

void Page::heading(std::string_view title) {
  if (!text_.empty()) text_ += '\n';
  paragraph(0, title);
}

void Page::wrap(std::size_t indent, std::size_t hang, std::string_view raw) {
  // Counted in bytes, as no character takes more columns than it has bytes.
  constexpr std::size_t kWidth = 100;
  const std::string safe = printable(raw, std::string::npos);
  std::string_view rest = safe;
  for (std::size_t margin = indent; !rest.empty(); margin = indent + hang) {
    std::size_t end = std::min(rest.size(), kWidth - margin);
    if (end < rest.size()) {
      const std::size_t space = rest.rfind(' ', end);
      if (space != std::string_view::npos && space > 0) end = space;
      while (continues_character(rest[end])) --end;
    }
    text_.append(margin, ' ').append(rest.substr(0, end)) += '\n';
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(' ', end)));
  }
}

}  // namespace headrace

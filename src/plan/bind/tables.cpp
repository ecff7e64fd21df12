#include "plan/bind/tables.h"

#include "plan/output_path.h"

namespace headrace {
namespace {

std::shared_ptr<const delta::Snapshot> load_table(const Plan& plan, const std::string& root,
                                                  std::optional<std::int64_t> version) {
  const std::string real = real_path(root);
  for (const auto& [node, known] : plan.tables) {
    if (!version && known->is_latest && real_path(known->root) == real) return known;
  }
  return std::make_shared<const delta::Snapshot>(delta::load_snapshot(root, version));
}

std::shared_ptr<const delta::Snapshot> pin_table(Plan& plan, const PlanOptions& options,
                                                 const std::string& node, const std::string& root,
                                                 const DeltaOrigin& origin) {
  if (options.tables != nullptr) return plan.tables[node] = options.tables->at(node);
  if (const auto known = plan.tables.find(node); known != plan.tables.end()) return known->second;
  try {
    auto table = load_table(plan, root, origin.version);
    return plan.tables[node] = std::move(table);
  } catch (const Error& error) {
    if (error.diagnostic().span) throw;
    Diagnostic(error.diagnostic()).at(origin.path.span).raise();
  }
}

}  // namespace

std::shared_ptr<const delta::Snapshot> table_to_read(Plan& plan, const PlanOptions& options,
                                                     const std::string& node,
                                                     const DeltaOrigin& origin) {
  const std::string root = path_in(path_in(plan.settings.base_dir, origin.path.text), "");
  return pin_table(plan, options, node, root, origin);
}

std::shared_ptr<const delta::Snapshot> table_to_write(Plan& plan, const PlanOptions& options,
                                                      const std::string& node, const Name& path) {
  return pin_table(plan, options, node, table_root(plan, path), {path});
}

std::string table_root(const Plan& plan, const Name& path) {
  const PathTemplate pattern(path);
  if (pattern.is_per_file() || path.text == "-") {
    Diagnostic::error("E461", "the `path` of a Delta table must name one folder")
        .at(path.span)
        .raise();
  }
  return path_in(path_in(plan.settings.base_dir, pattern.render({}, plan.batch_id)), "");
}

}  // namespace headrace

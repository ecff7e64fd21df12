#include "plan/steps/call.h"

#include "base/strings.h"

namespace headrace {

ColumnSet BodyStep::written() const {
  ColumnSet ids;
  for (const Field& field : writes) ids.insert(field.id);
  return ids;
}

std::string BodyStep::subject(std::string_view adjective) const {
  if (function.empty()) return formatted("{} body", adjective);
  return formatted("{} body, {},", adjective, printable(function));
}

std::string BodyStep::place() const {
  if (processes == 0) return {};
  return formatted(", in {} {}", processes, processes == 1 ? "process" : "processes");
}

ColumnSet BodyStep::needs_for(const ColumnSet& wanted) const {
  ColumnSet needs = wanted;
  for (const Field& field : writes) needs.erase(field.id);
  needs.insert(ColumnSet(reads));
  return needs;
}

std::string Call::describe(const ColumnCatalog& columns) const {
  if (opaque) {
    return formatted("call {} once for each whole record{}", subject("an opaque"), place());
  }
  return formatted("call {} on batches of {}, giving {}{}", subject(pure ? "a pure" : "a"),
                   reads.empty() ? "no field" : columns.names(reads), join(Schema{writes}.names()),
                   place());
}

std::vector<ColumnSet> Call::narrow(const ColumnSet& wanted, bool /*keep_failures*/) {
  ColumnSet needs = needs_for(wanted);
  if (extras) needs.insert(*extras);
  return {needs};
}

std::vector<ColumnId> GroupCall::key_ids() const {
  std::vector<ColumnId> ids;
  ids.reserve(keys.size());
  for (const Field& key : keys) ids.push_back(key.id);
  return ids;
}

std::string GroupCall::describe(const ColumnCatalog& columns) const {
  return formatted("call {} on {} of each group by [{}], giving {}{}",
                   subject(pure ? "a pure" : "a"),
                   reads.empty() ? "no field" : columns.names(reads), columns.names(key_ids()),
                   join(Schema{writes}.names()), place());
}

std::vector<ColumnSet> GroupCall::narrow(const ColumnSet& wanted, bool /*keep_failures*/) {
  ColumnSet needs = needs_for(wanted);
  needs.insert(ColumnSet(key_ids()));
  return {needs};
}

}  // namespace headrace

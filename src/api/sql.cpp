// A query as a frame.

#include <ctime>

#include "api/describe.h"
#include "api/files.h"
#include "api/values.h"
#include "dialect/query.h"

namespace headrace::api {

Frame sql(const std::string& query, const NamedFrames& tables, const Map& parameters,
          const Place& at) {
  return describe("sql", at, [&](const Description& call) {
    SqlSpec spec{Span::of_file("the query", query)};
    for (const auto& [name, value] : parameters)
      spec.parameters.push_back({name, to_engine(value)});
    std::vector<NodeInput> inputs;
    for (const auto& [name, frame] : tables) {
      if (name.empty()) Diagnostic::error("E451", "a table's name is empty").raise();
      spec.tables.push_back(call.name(name));
      inputs.emplace_back(output_of(frame), name);
    }
    std::vector<Diagnostic> warnings;
    for (dialect::QueryFile& file :
         dialect::files_of_query(spec, {.warnings = warnings,
                                        .base_dir = working_directory(),
                                        .now = {std::time(nullptr), 0}})) {
      FrameNode source = Description("scan", at).draft(NodeKind::Source, {}, {});
      put(source.entry, "config", std::move(file.config));
      source.inferred_from = file.inferred_from;
      spec.tables.push_back(file.table);
      inputs.emplace_back(checked(std::move(source)), file.table.text);
    }
    return call.add(std::move(spec), std::move(inputs));
  });
}

}  // namespace headrace::api

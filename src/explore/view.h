// What the page draws, as JSON. web/src/model.ts has the same shapes. They are private to the two.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace headrace {
struct Diagnostic;
struct ExplainOptions;
struct Graph;
struct PeekResult;
struct Plan;
}  // namespace headrace

namespace headrace::explore {

using Json = nlohmann::ordered_json;

/// What `explain --format json` prints, with the edges and with more on each node.
Json plan_view(const Graph& graph, const Plan& plan, const ExplainOptions& options);
Json rows_view(const PeekResult& result);
/// It has a line if it points into the file `pipeline`.
Json diagnostic_view(const Diagnostic& diagnostic, const std::string& pipeline);

/// On one line, and without `<`, so that it can stand inside a script element.
std::string text_of(const Json& json);

}  // namespace headrace::explore

// The describing calls that compute and choose columns, for other calls to build on.
#pragma once

#include <string>
#include <vector>

#include "api/describe.h"
#include "api/expr/node.h"

namespace headrace::api {

/// With `select`, only those columns are kept afterwards.
NodeOutput add_columns(const Description& call, const NodeOutput& input,
                       const std::vector<NamedExpr>& columns,
                       std::vector<TransformSpec::Alias> select = {});
NodeOutput select_columns(const Description& call, const NodeOutput& input,
                          const std::vector<NamedExpr>& columns);
NodeOutput add_totals(const Description& call, const NodeOutput& input,
                      const std::vector<NamedExpr>& keys, const std::vector<NamedExpr>& totals,
                      Map settings = {});

/// A name that starts with `stem`, and that no column has.
std::string unused_name(std::string stem, const Schema& schema);

}  // namespace headrace::api

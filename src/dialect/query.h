// The `sql` node, and a query that is a whole job.
#pragma once

#include "dialect/load.h"
#include "dialect/readers.h"

namespace headrace::dialect {

/// A file, a glob or a folder in FROM.
struct QueryFile {
  /// As for `SqlSpec::tables`.
  Name table;
  /// That of a Source which reads it, checked and with its schema.
  Yaml config;
  std::uint64_t inferred_from = 0;
};

/// The files that the query reads, but for those that are among its tables already.
std::vector<QueryFile> files_of_query(const SqlSpec& spec, const Context& context);

/// A pipeline of the nodes `query` and `output`.
Yaml query_document(const Span& query, const QueryOptions& options);

}  // namespace headrace::dialect

// Tables in the caller's memory. The caller reads them itself, and workers know only their columns.
#pragma once

#include <map>
#include <string>

#include "exec/run_options.h"
#include "format/memory_table.h"
#include "plan/plan.h"

namespace headrace {
struct Graph;
}

namespace headrace::cluster {

/// By the name of their Source.
using TableShapes = std::map<std::string, MemoryTable::Shape>;

TableShapes table_shapes(const Plan& plan);

/// Gives the graph tables of those shapes, with which it can be planned.
void attach_stand_ins(Graph& graph, const TableShapes& shapes);

/// With a copy on disk of each table that can be read only once, as any attempt may be given up.
Plan with_lasting_tables(Plan plan, const RunOptions& options);

}  // namespace headrace::cluster

// The parts of a Transform around its statements.
#pragma once

#include "plan/bind/binder.h"

namespace headrace {

/// The Trace statements of the `log` directives for that occasion. They read the input row.
cxl::Statements bind_logs(const Binder& binder, const TransformSpec& spec, const Schema& row,
                          cxl::Statement::Occasion when);
/// Adds the `validations` to the program that reads `row`.
void add_validations(const Binder& binder, const TransformSpec& spec, Schema row,
                     cxl::RowProgram& program);
/// Applies `select`, `drop` and `rename` to the rows that the statements give.
void choose_fields(const Binder& binder, const TransformSpec& spec, Stream& rows);

}  // namespace headrace

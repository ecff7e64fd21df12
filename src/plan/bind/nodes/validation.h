#pragma once

#include "plan/bind/binder.h"

namespace headrace {

/// The statement that checks one of a Transform's `validations` on the fields of `row`.
cxl::Statement bind_validation(const Binder& binder, const TransformSpec::Validation& validation,
                               const Schema& row);

}  // namespace headrace

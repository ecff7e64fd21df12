#pragma once

#include "cxl/syntax/token_cursor.h"
#include "cxl/syntax/tree.h"

namespace headrace::cxl::syntax {

/// Takes the longest expression that starts at the cursor. It may span lines.
NodePtr take_expression(TokenCursor& tokens);

}  // namespace headrace::cxl::syntax

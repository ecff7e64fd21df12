// Function bodies that are C++.
#pragma once

#include <memory>

#include "headrace/body.h"

namespace headrace {
class FunctionBody;
}

namespace headrace::api {

std::shared_ptr<const FunctionBody> make_lambda_body(RecordBody function);
/// For batches or groups.
std::shared_ptr<const FunctionBody> make_lambda_body(BatchBody function);

}  // namespace headrace::api

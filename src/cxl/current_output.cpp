#include "cxl/current_output.h"

#include <utility>

namespace headrace::cxl {
namespace {

thread_local const StatementOutput* current = nullptr;

}  // namespace

CurrentOutput::CurrentOutput(const StatementOutput* output)
    : outer_(std::exchange(current, output)) {}

CurrentOutput::~CurrentOutput() { current = outer_; }

const StatementOutput* CurrentOutput::get() { return current; }

void checkpoint() {
  if (current != nullptr && current->checkpoint) current->checkpoint();
}

}  // namespace headrace::cxl

#include "cluster/worker/task_failure.h"

#include <exception>
#include <stdexcept>

#include "plan/function_body.h"

namespace headrace::cluster {

TaskFailure TaskFailure::of(const Error& error) {
  try {
    std::rethrow_if_nested(error);
  } catch (const BodyError& cause) {
    return {error.diagnostic(), cause.what(), /*cause_is_body_error=*/true};
  } catch (const std::exception& cause) {
    return {error.diagnostic(), cause.what()};
  } catch (...) {
    return {error.diagnostic(), ""};
  }
  return {error.diagnostic()};
}

void TaskFailure::raise() const {
  if (!cause) diagnostic.raise();
  try {
    if (cause_is_body_error) throw BodyError(*cause);
    throw std::runtime_error(*cause);
  } catch (const std::runtime_error&) {
    std::throw_with_nested(Error(diagnostic));
  }
}

}  // namespace headrace::cluster

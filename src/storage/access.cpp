#include "storage/access.h"

#include <utility>

namespace headrace {
namespace {

AccessGuard& the_guard() {
  static AccessGuard guard;
  return guard;
}

}  // namespace

void set_access_guard(AccessGuard guard) { the_guard() = std::move(guard); }

void check_access(Access access, const std::string& name, const Span& named_at) {
  if (access != Access::Unchecked && the_guard()) the_guard()(access, name, named_at);
}

}  // namespace headrace

#include "storage/library.h"

#include <dlfcn.h>

#include "base/diagnostic.h"

namespace headrace {

/// The loader searches the RPATH of the file that holds the engine. A wheel's copy has a name of
/// its own.
Library::Library(const Wanted& wanted) : wanted_(wanted) {
  for (const std::string& file : {formatted("lib{}-headrace-{}.so", wanted.name, wanted.version),
                                  formatted("lib{}.so.{}", wanted.name, wanted.version)}) {
    if (handle_ == nullptr) handle_ = ::dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  }
  if (handle_ == nullptr) raise_unusable(printable(::dlerror(), 1000));
}

void* Library::symbol(const char* name) const {
  void* const found = ::dlsym(handle_, name);
  if (found == nullptr) raise_unusable(formatted("it has no {}", name));
  return found;
}

void Library::raise_unusable(std::string cause) const {
  Diagnostic::error("E413", formatted("{}, which did not load", wanted_.need))
      .note(std::move(cause))
      .help(std::string(wanted_.help))
      .exits(ExitCode::Io)
      .raise();
}

}  // namespace headrace

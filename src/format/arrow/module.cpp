#include "format/arrow/module.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "base/paths.h"

namespace headrace::arrow_module {
namespace {

constexpr std::string_view kFileName = "libheadrace_arrow.so";

[[noreturn]] void raise_unusable(std::string cause) {
  Diagnostic::error("", "Parquet and Arrow files need Headrace's Arrow module, which did not load")
      .note(std::move(cause))
      .help(
          "install the package `headrace-arrow` of the same version: its wheel with pip, or its "
          "archive over Headrace's")
      .exits(ExitCode::Io)
      .raise();
}

/// The program, or the shared library or Python extension, that holds the engine.
std::string own_file() {
  Dl_info symbol{};
  link_map* object = nullptr;
  ::dladdr1(kFileName.data(), &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  return real_path(object != nullptr && *object->l_name != '\0' ? object->l_name
                                                                : "/proc/self/exe");
}

std::string find_module() {
  const std::string folder(folder_of(own_file()));
  // In a build or an archive, in an installation, and as a wheel beside the Python package.
  for (const char* place : {"", "../lib", "../headrace_arrow"}) {
    std::string path = real_path(path_in(folder + place, kFileName));
    if (::access(path.c_str(), F_OK) == 0) return path;
  }
  raise_unusable(formatted("there is no {} in {}", kFileName, printable(folder, 1000)));
}

const Table& load() {
  const std::string path = find_module();
  // Never closed: arrays hold pointers to its code.
  void* const library = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* const entry = library != nullptr ? ::dlsym(library, kEntryPoint) : nullptr;
  if (entry == nullptr) raise_unusable(printable(::dlerror(), 1000));
  const Table& loaded = *reinterpret_cast<const Table* (*)()>(entry)();
  if (loaded.version != kVersion) {
    raise_unusable(formatted("{} is from another version of Headrace", printable(path, 1000)));
  }
  return loaded;
}

}  // namespace

const Table& table() {
  static const Table& loaded = load();
  return loaded;
}

}  // namespace headrace::arrow_module

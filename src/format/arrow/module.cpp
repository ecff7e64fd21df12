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
      .help(formatted("build or install Headrace again, and keep {} with the program", kFileName))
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
  const std::string beside = path_in(folder, kFileName);
  const std::string installed = real_path(path_in(folder + "../lib", kFileName));
  for (const std::string& path : {beside, installed}) {
    if (::access(path.c_str(), F_OK) == 0) return path;
  }
  raise_unusable(
      formatted("there is neither {} nor {}", printable(beside, 1000), printable(installed, 1000)));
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

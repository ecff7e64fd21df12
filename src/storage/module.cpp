#include "storage/module.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>

#include <new>

#include "base/diagnostic.h"
#include "storage/file_system.h"

namespace headrace {
namespace {

[[noreturn]] void raise_unusable(const Module& module, std::string cause) {
  Diagnostic::error("E413",
                    formatted("{} need Headrace's {} module, which did not load", module.needed_by,
                              module.is_in_main_package ? module.name : "Arrow"))
      .note(std::move(cause))
      .help(module.is_in_main_package ? "install Headrace again, and keep its files together"
                                      : "install the package `headrace-arrow` of the same version: "
                                        "its wheel with pip, or its archive over Headrace's")
      .exits(ExitCode::Io)
      .raise();
}

/// The program, or the shared library or Python extension, that holds the engine.
std::string own_file() {
  Dl_info symbol{};
  link_map* object = nullptr;
  ::dladdr1(reinterpret_cast<const void*>(&own_file), &symbol, reinterpret_cast<void**>(&object),
            RTLD_DL_LINKMAP);
  return real_path(object != nullptr && *object->l_name != '\0' ? object->l_name
                                                                : "/proc/self/exe");
}

std::string find_module(const Module& module) {
  const std::string file_name = formatted("libheadrace_{}.so", module.name);
  const std::string folder(folder_of(own_file()));
  // In a build or an archive, in an installation, and as a wheel beside the Python package.
  for (const char* place : {"", "../lib", "../headrace_arrow"}) {
    std::string path = real_path(path_in(folder + place, file_name));
    if (file_status(path, Access::Unchecked)) return path;
  }
  raise_unusable(module, formatted("there is no {} in {}", file_name, printable(folder, 1000)));
}

struct Loading {
  std::string path;
  const char* entry_point;
  void* entry = nullptr;
  std::string fault = {};
};

void* open_library(void* argument) {
  Loading& loading = *static_cast<Loading*>(argument);
  // Never closed: arrays hold pointers to its code.
  void* const library = ::dlopen(loading.path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  loading.entry = library != nullptr ? ::dlsym(library, loading.entry_point) : nullptr;
  if (loading.entry == nullptr) loading.fault = ::dlerror();
  return nullptr;
}

/// The mimalloc inside Arrow takes the thread that loads it for the main one, and knows a thread by
/// an address in its stack. Once that thread has ended, another that inherits the stack is given
/// its dead heap, and crashes. So the library is loaded on a stack that no thread ever has again.
void open_on_own_stack(Loading& loading) {
  constexpr std::size_t kStackBytes = std::size_t{8} << 20;
  void* const stack = ::mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) throw std::bad_alloc();
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstack(&attributes, stack, kStackBytes);
  pthread_t thread{};
  const int fault = ::pthread_create(&thread, &attributes, open_library, &loading);
  ::pthread_attr_destroy(&attributes);
  if (fault != 0) raise_io_error("start a thread to load", loading.path, fault);
  ::pthread_join(thread, nullptr);
}

}  // namespace

const void* load_module(const Module& module) {
  Loading loading{find_module(module), module.entry_point};
  open_on_own_stack(loading);
  if (loading.entry == nullptr) raise_unusable(module, printable(loading.fault, 1000));
  const void* const table = reinterpret_cast<const void* (*)()>(loading.entry)();
  if (*static_cast<const int*>(table) != module.version) {
    raise_unusable(
        module, formatted("{} is from another version of Headrace", printable(loading.path, 1000)));
  }
  return table;
}

}  // namespace headrace

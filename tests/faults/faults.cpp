// Preloaded into `headrace`, this makes one chosen call go wrong.
//
//   FAULT_CALL     write, read, sync, rename, create, open, remove or reserve
//   FAULT_NUMBER   which of those calls, from 1
//   FAULT_EFFECT   `once` fails it, `lasting` also fails all later ones, and `kill` and `interrupt`
//                  send the process a signal just before it
//   FAULT_ERRNO    the cause of the failure
//
// It prints "fault injected" when it reaches that call.
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

struct Fault {
  std::string_view call;
  long number = 0;
  std::string_view effect;
  int cause = 0;
} fault;

[[gnu::constructor]] void read_fault() {
  const auto setting = [](const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
  };
  fault = {setting("FAULT_CALL"), std::strtol(setting("FAULT_NUMBER"), nullptr, 10),
           setting("FAULT_EFFECT"),
           static_cast<int>(std::strtol(setting("FAULT_ERRNO"), nullptr, 10))};
  // A sanitizer's symbolizer would inherit it.
  ::unsetenv("LD_PRELOAD");
}

bool fails(std::string_view call) {
  static std::atomic<long> calls = 0;
  if (call != fault.call) return false;
  const long number = ++calls;
  if (number < fault.number || (number > fault.number && fault.effect != "lasting")) return false;
  if (number == fault.number) {
    constexpr std::string_view kNotice = "fault injected\n";
    ::syscall(SYS_write, STDERR_FILENO, kNotice.data(), kNotice.size());
  }
  if (fault.effect == "kill" || fault.effect == "interrupt") {
    std::raise(fault.effect == "kill" ? SIGKILL : SIGINT);
    return false;
  }
  errno = fault.cause;
  return true;
}

/// The C library's function of that name.
template <class Function>
Function* real(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

}  // namespace

extern "C" {

bool headrace_refuses_reservation() { return fails("reserve"); }

ssize_t write(int file, const void* bytes, size_t size) {
  return file > STDERR_FILENO && fails("write") ? -1 : real(write, "write")(file, bytes, size);
}

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  return fails("write") ? -1 : real(pwrite, "pwrite")(file, bytes, size, offset);
}

ssize_t pread(int file, void* bytes, size_t size, off_t offset) {
  return fails("read") ? -1 : real(pread, "pread")(file, bytes, size, offset);
}

int fsync(int file) { return fails("sync") ? -1 : real(fsync, "fsync")(file); }

int rename(const char* from, const char* to) noexcept {
  return fails("rename") ? -1 : real(rename, "rename")(from, to);
}

int unlink(const char* path) noexcept {
  return fails("remove") ? -1 : real(unlink, "unlink")(path);
}

int mkdir(const char* path, mode_t mode) noexcept {
  return fails("create") ? -1 : real(mkdir, "mkdir")(path, mode);
}

int mkostemp(char* path, int flags) {
  return fails("create") || fails("open") ? -1 : real(mkostemp, "mkostemp")(path, flags);
}

DIR* opendir(const char* path) { return fails("open") ? nullptr : real(opendir, "opendir")(path); }

int open(const char* path, int flags, ...) {
  const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  std::va_list rest;
  va_start(rest, flags);
  const mode_t mode = creates ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  if (fails("open") || (creates && fails("create"))) return -1;
  return real(open, "open")(path, flags, mode);
}

}  // extern "C"

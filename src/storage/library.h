// A C library that is slow to load is not linked. The first job that needs it loads it.
#pragma once

#include <string>
#include <string_view>

namespace headrace {

/// It is never closed. Every failure raises E413.
class Library {
 public:
  struct Wanted {
    /// Its file is `libNAME.so.VERSION`.
    std::string_view name;
    int version = 0;
    /// For messages: "this hash needs OpenSSL's libcrypto".
    std::string_view need;
    std::string_view help;
  };

  explicit Library(const Wanted& wanted);

  void* symbol(const char* name) const;
  [[noreturn]] void raise_unusable(std::string cause) const;

 private:
  Wanted wanted_;
  void* handle_ = nullptr;
};

}  // namespace headrace

/// The library's function of that name, with the type that its header declares.
#define HEADRACE_LOADED(library, name) reinterpret_cast<decltype(&(name))>((library).symbol(#name))

// The structures of the Arrow C interfaces, as Arrow's PyCapsule protocol passes them.
#pragma once

#include <type_traits>
#include <utility>

#include "bindings.h"
#include "format/arrow/c_data.h"

namespace headrace::python {

template <class T>
inline constexpr const char* kCapsuleName = std::is_same_v<T, ArrowSchema>  ? "arrow_schema"
                                            : std::is_same_v<T, ArrowArray> ? "arrow_array"
                                                                            : "arrow_array_stream";

template <class T>
nb::object to_capsule(arrow_c::Owned<T> owned) {
  return nb::capsule(new T(std::exchange(*owned.get(), {})), kCapsuleName<T>,
                     [](void* pointer) noexcept {
                       T* const held = static_cast<T*>(pointer);
                       if (held->release != nullptr) held->release(held);
                       delete held;
                     });
}

/// Takes the structure out of its capsule.
template <class T>
arrow_c::Owned<T> from_capsule(nb::handle capsule) {
  auto* const held = static_cast<T*>(PyCapsule_GetPointer(capsule.ptr(), kCapsuleName<T>));
  if (held == nullptr) nb::raise_python_error();
  arrow_c::Owned<T> owned;
  *owned.get() = *held;
  held->release = nullptr;
  return owned;
}

}  // namespace headrace::python

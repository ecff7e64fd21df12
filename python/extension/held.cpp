#include "held.h"

#include <utility>

namespace headrace::python {

Held hold(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* held) {
            if (nb::is_alive()) {
              const nb::gil_scoped_acquire gil;
              held->reset();
            }
            held->release();
            delete held;
          }};
}

const char* UserException::what() const noexcept {
  try {
    const nb::gil_scoped_acquire gil;
    if (traceback_.empty()) {
      const nb::object lines = nb::module_::import_("traceback").attr("format_exception")(object());
      traceback_ = text_of(nb::str("").attr("join")(lines));
    }
    return traceback_.c_str();
  } catch (const std::exception&) {
    return "an exception whose traceback cannot be printed";
  }
}

nb::object user_exception_behind(const std::exception_ptr& error) {
  try {
    if (error) std::rethrow_exception(error);
  } catch (const UserException& exception) {
    return exception.object();
  } catch (const std::nested_exception& outer) {
    return user_exception_behind(outer.nested_ptr());
  } catch (...) {
    return nb::none();
  }
  return nb::none();
}

std::string text_of(nb::handle value) {
  const nb::bytes encoded(nb::str(value).attr("encode")("utf-8", "backslashreplace"));
  return {encoded.c_str(), encoded.size()};
}

}  // namespace headrace::python

#include "base/utf8.h"

#include <simdutf.h>

namespace headrace {

std::size_t count_characters(std::string_view text) {
  return simdutf::count_utf8(text.data(), text.size());
}

}  // namespace headrace

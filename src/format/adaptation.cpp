#include "format/adaptation.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <utility>
#include "format/options.h"

namespace headrace {

std::string_view trimmed(std::string_view text) {
  for (std::size_t before = 0; std::exchange(before, text.size()) != text.size();) {
    for (const std::string_view space : {" ", "\t", "\xC2\xA0", "\xE2\x80\xAF"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string loose_name(std::string_view name) {
  std::string loose(trimmed(name));
  for (char& byte : loose) {
    if (byte >= 'A' && byte <= 'Z') byte = static_cast<char>(byte - 'A' + 'a');
  }
  if (std::ranges::none_of(loose, [](char byte) { return (byte & 0x80) != 0; })) return loose;
  utf8proc_uint8_t* folded = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(loose.data()), std::ssize(loose), &folded,
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(folded, std::free);
  if (size >= 0) loose.assign(folded, folded + size);
  return loose;
}

Diagnostic adapted(std::string what, std::string_view file_name) {
  return Diagnostic::warning("", std::move(what)).note(formatted("as in {}", printable(file_name)));
}

Diagnostic adapted_names(std::string_view file_name) {
  return adapted("matched names without regard to letter case or the spaces around them",
                 file_name);
}

Diagnostic missing_column(std::string message, const ColumnSpec& column, std::string_view file) {
  return Diagnostic::warning("", std::move(message))
      .at(column.name.span, "read as missing in every row")
      .note(formatted("the first such file is {}", printable(file, 1000)));
}

}  // namespace headrace

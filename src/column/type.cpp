#include "column/type.h"

#include <array>

#include "base/buffer.h"
#include "base/strings.h"

namespace headrace {
namespace {

constexpr std::array<std::string_view, 11> kKindNames = {"null",    "bool", "int",       "float",
                                                         "decimal", "date", "date_time", "string",
                                                         "array",   "map",  "any"};

constexpr std::array<char, kPadding> kPaddingOnly = {};

}  // namespace

constinit const Text kEmptyText(kPaddingOnly.data(), 0);

std::string_view kind_name(Kind kind) { return kKindNames[static_cast<std::size_t>(kind)]; }

std::string type_name(Type type) {
  const bool implied = type.kind == Kind::Null || type.kind == Kind::Any;
  if (!type.nullable || implied) return std::string(kind_name(type.kind));
  return formatted("nullable({})", kind_name(type.kind));
}

std::optional<Kind> kind_named(std::string_view name) {
  for (std::size_t i = 0; i < kKindNames.size(); ++i) {
    if (kKindNames[i] == name) return static_cast<Kind>(i);
  }
  return std::nullopt;
}

std::strong_ordering Decimal::compare_rescaled(const Decimal& a, const Decimal& b) {
  if (a.scale() > b.scale()) return 0 <=> compare_rescaled(b, a);
  Int128 scaled = a.coefficient();
  for (int scale = a.scale(); scale < b.scale(); ++scale) {
    // What no longer fits is further from zero than any decimal.
    if (__builtin_mul_overflow(scaled, 10, &scaled)) return a.coefficient() <=> 0;
  }
  return scaled <=> b.coefficient();
}

}  // namespace headrace

#include "column/type.h"

#include <algorithm>
#include <array>
#include <functional>
#include <mutex>
#include <unordered_set>
#include <utility>

#include "base/buffer.h"
#include "base/strings.h"

namespace headrace {
namespace {

constexpr std::array<std::string_view, 15> kKindNames = {
    "null",     "bool", "int",    "float",  "decimal", "date", "date_time", "time",
    "duration", "uuid", "binary", "string", "array",   "map",  "any"};

constexpr std::array<char, kPadding> kPaddingOnly = {};

struct MembersHash {
  std::size_t operator()(const std::vector<Member>& members) const {
    std::size_t hash = 0;
    for (const auto& [name, type] : members) {
      hash = (hash * 31) + std::hash<std::string>()(name) + std::to_underlying(type.kind) +
             std::hash<const void*>()(type.interned_members);
    }
    return hash;
  }
};

const std::vector<Member>* intern(std::vector<Member> members) {
  // Never freed, as threads may use types while the process ends.
  static auto& all = *new std::unordered_set<std::vector<Member>, MembersHash>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  return &*all.insert(std::move(members)).first;
}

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

std::span<const Member> Type::members() const {
  return has_members() ? *interned_members : std::span<const Member>();
}

Type Type::element() const {
  return has_members() && !is_struct ? members().back().type : Type{Kind::Any, true};
}

Type Type::entry(std::string_view key) const {
  const auto field = std::ranges::find(members(), key, &Member::name);
  return is_struct && field != members().end() ? field->type : element();
}

Type with_members(Type type, std::vector<Member> members) {
  for (Member& member : members) member.type.nullable = true;
  if (type.kind == Kind::Map && !type.is_struct) members.front().type.nullable = false;
  type.interned_members = intern(std::move(members));
  return type;
}

Type list_of(Type element) { return with_members({Kind::Array, true}, {{"element", element}}); }

Type map_of(Type key, Type value) {
  return with_members({Kind::Map, true}, {{"key", key}, {"value", value}});
}

Type struct_of(std::vector<Member> fields) {
  return with_members({.kind = Kind::Map, .nullable = true, .is_struct = true}, std::move(fields));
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

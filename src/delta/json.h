// The log's JSON, as Values.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "column/value.h"

namespace headrace::delta {

/// Absent unless the text is one object.
std::optional<Value> parse_object(std::string_view text);

// A key that is absent, or holds another kind, gives null or nothing. So look-ups chain.

const Value& member(const Value& object, std::string_view key);
std::string_view text_in(const Value& object, std::string_view key);
std::optional<std::int64_t> number_in(const Value& object, std::string_view key);
const Value::Array& items_in(const Value& object, std::string_view key);
const Value::Map& entries_of(const Value& object);

inline Value object(Value::Map entries) { return Value(std::move(entries)); }
inline Value number(std::uint64_t count) { return Value(static_cast<std::int64_t>(count)); }
/// A copy in which the key has that value.
Value with_member(const Value& object, std::string_view key, Value value);

}  // namespace headrace::delta

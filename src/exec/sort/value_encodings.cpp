#include "exec/sort/value_encodings.h"

#include <algorithm>
#include <array>
#include <vector>

#include "column/decimal.h"
#include "column/value_packer.h"

namespace headrace::packing {
namespace {

constexpr char kEscape = 1;

constexpr auto kPowersOfTen = decimal::powers_of_ten<UInt128, Decimal::kMaxDigits + 1>();

template <class Form>
void append_form(typename Form::Type value, ByteWriter& out) {
  out.commit(Form::write(out.reserve(Form::kMaxBytes), value, 0));
}

void append_text(std::string_view text, ByteWriter& out) {
  out.commit(TextKey::write_escaped(out.reserve((2 * text.size()) + 1), text, 0));
}

/// Numbers of all kinds are ordered by their nearest float, and then by their exact value.
void append_number(double nearest, Decimal exact, ByteWriter& out) {
  append_form<FloatKey>(nearest, out);
  append_form<DecimalKey>(exact, out);
}

// An array or a map ends with a byte below that of any kind or entry.
constexpr char kEnd = 0;
constexpr char kEntry = 1;

void append_kind(Kind kind, ByteWriter& out) {
  out.append(static_cast<char>(static_cast<int>(is_numeric(kind) ? Kind::Int : kind) + 1));
}

void append_ordered(const Value& value, ByteWriter& out) {
  const Kind kind = value.kind();
  append_kind(kind, out);
  switch (kind) {
    case Kind::Bool: return append_form<Bool>(value.as<bool>(), out);
    case Kind::Int: {
      const auto number = value.as<std::int64_t>();
      return append_number(static_cast<double>(number), {number, 0}, out);
    }
    case Kind::Float:
      return append_number(value.as<double>(), equal_decimal(value.as<double>()), out);
    case Kind::Decimal:
      return append_number(decimal::to_float(value.as<Decimal>()), value.as<Decimal>(), out);
    case Kind::Date: return append_form<Day>(value.as<Date>(), out);
    case Kind::DateTime: return append_form<InstantKey>(value.as<DateTime>(), out);
    case Kind::Time:
    case Kind::Duration: return append_form<Int>(value.as<std::int64_t>(), out);
    case Kind::Uuid:
    case Kind::Binary:
    case Kind::String: return append_text(value.as<std::string>(), out);
    case Kind::Array:
      for (const Value& item : value.array()) append_ordered(item, out);
      return out.append(kEnd);
    case Kind::Map:
      for (const auto* entry : sorted_entries(value.map())) {
        out.append(kEntry);
        append_text(entry->first, out);
        append_ordered(entry->second, out);
      }
      return out.append(kEnd);
    default: return;
  }
}

/// Writes what `append_ordered` would for a column's values, without boxing its lists and structs.
class OrderedWriter {
 public:
  explicit OrderedWriter(const Column& column) : column_(column) {
    if (!column.is_nested()) return;
    const Type& type = column.nested_type();
    // A map's entries are ordered by the text of their keys, which differs from row to row.
    is_taken_apart_ = type.kind == Kind::Array || type.is_struct;
    for (std::size_t i = 0; is_taken_apart_ && i < type.members().size(); ++i)
      members_.emplace_back(column.children()[i]).name_ = type.members()[i].name;
    std::ranges::sort(members_, {}, &OrderedWriter::name_);
  }

  void append(std::size_t row, ByteWriter& out) const {
    if (column_.is_null(row) || (!is_taken_apart_ && !holds_text(column_.kind())))
      return append_ordered(column_.value(row), out);
    append_kind(column_.kind(), out);
    if (!is_taken_apart_) return append_text(column_.values<Text>()[row], out);
    const auto [first, count] = column_.ranges()[row];
    for (Row child = first; child < first + count; ++child) {
      for (const OrderedWriter& member : members_) {
        if (column_.kind() == Kind::Map) {
          out.append(kEntry);
          append_text(member.name_, out);
        }
        member.append(child, out);
      }
    }
    out.append(kEnd);
  }

 private:
  Column column_;
  std::string_view name_;
  bool is_taken_apart_ = false;
  std::vector<OrderedWriter> members_;
};

}  // namespace

char* DecimalKey::write(char* out, Decimal value, std::uint64_t flip) {
  constexpr int kZero = 0x80;
  const Int128 coefficient = flip == 0 ? value.coefficient() : -value.coefficient();
  const auto magnitude = static_cast<UInt128>(coefficient < 0 ? -coefficient : coefficient);
  const auto digits = std::ranges::upper_bound(kPowersOfTen, magnitude) - kPowersOfTen.begin();
  const auto exponent = static_cast<int>(digits) - value.scale() + Decimal::kMaxDigits;
  UInt128 padded = magnitude * kPowersOfTen[Decimal::kMaxDigits - digits];
  int first = coefficient == 0 ? kZero : kZero + exponent;
  if (coefficient < 0) {
    first = kZero - exponent;
    padded = ~padded;
  }
  *out = static_cast<char>(first);
  out = store_bytes(out + 1, std::byteswap(static_cast<std::uint64_t>(padded >> 64)));
  return store_bytes(out, std::byteswap(static_cast<std::uint64_t>(padded)));
}

char* TextKey::write_escaped(char* out, std::string_view text, std::uint64_t flip) {
  const auto put = [&](int byte) { *out++ = static_cast<char>(byte ^ flip); };
  for (const char byte : text) {
    const bool escaped = byte == 0 || byte == kEscape;
    if (escaped) put(kEscape);
    put(escaped ? byte + 1 : byte);
  }
  put(0);
  return out;
}

const char* TextKey::read_escaped(const char* in, Text& text, std::uint64_t flip,
                                  TextArena& arena) {
  const auto mask = static_cast<char>(flip);
  const char* end = in;
  while (*end != mask) ++end;
  const auto room = static_cast<std::size_t>(end - in);
  char* const start = arena.allocate(room);
  char* out = start;
  while (in != end) {
    const auto byte = static_cast<char>(*in++ ^ mask);
    *out++ = byte == kEscape ? static_cast<char>((*in++ ^ mask) - 1) : byte;
  }
  text = {start, out};
  return end + 1;
}

Column ordered_bytes(const Column& column) {
  const OrderedWriter writer(column);
  return bytes_of_each_row(column,
                           [&](std::size_t row, ByteWriter& out) { writer.append(row, out); });
}

}  // namespace headrace::packing

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/buffer.h"
#include "column/print.h"

namespace headrace {
namespace {

void append_escape(unsigned char byte, ByteWriter& out) {
  constexpr std::string_view kNamed = "\"\\\b\f\n\r\t";
  constexpr std::string_view kNames = "\"\\bfnrt";
  constexpr std::string_view kHex = "0123456789abcdef";
  out.append('\\');
  if (const std::size_t at = kNamed.find(static_cast<char>(byte)); at != std::string_view::npos) {
    out.append(kNames[at]);
    return;
  }
  out.append("u00");
  out.append(kHex[byte / 16]);
  out.append(kHex[byte % 16]);
}

void append_string(std::string_view text, ByteWriter& out) {
  out.append('"');
  append_json_escaped(text, out);
  out.append('"');
}

std::string_view decoded(std::string_view key) {
  const bool marked = key.starts_with("\\@") || key.starts_with("\\\\") || key == "\\#text";
  return marked ? key.substr(1) : key;
}

template <class Items, class AppendItem>
void append_items(const Items& items, std::string_view brackets, JsonStyle style, int depth,
                  ByteWriter& out, AppendItem append_item) {
  const auto new_line = [&](int level) {
    if (!style.pretty) return;
    out.append('\n');
    for (int i = 0; i < level; ++i) out.append("  ");
  };
  out.append(brackets[0]);
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) out.append(',');
    new_line(depth + 1);
    append_item(items[i]);
  }
  if (!items.empty()) new_line(depth);
  out.append(brackets[1]);
}

}  // namespace

char* print_json(char* out, double value) {
  const double magnitude = std::fabs(value);
  if (magnitude != 0 && (magnitude < 1e-5 || magnitude >= 1e16)) {
    // From "1e+20" and "1e-07" to "1e20" and "1e-7".
    char* end = std::to_chars(out, out + kMaxScalarBytes, value, std::chars_format::scientific).ptr;
    char* const sign = std::find(out, end, 'e') + 1;
    if (sign[1] == '0') end = std::copy(sign + 2, end, sign + 1);
    return *sign == '+' ? std::copy(sign + 1, end, sign) : end;
  }
  out = print(out, value);
  out[0] = '.';
  out[1] = '0';
  return out + (static_cast<double>(static_cast<std::int64_t>(value)) == value ? 2 : 0);
}

std::string_view non_finite_word(double value) {
  if (std::isnan(value)) return "NaN";
  return value < 0 ? "-Infinity" : "Infinity";
}

void append_json_escaped(std::string_view text, ByteWriter& out) {
  std::size_t done = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte >= ' ' && byte != '"' && byte != '\\') continue;
    out.append(text.substr(done, i - done));
    append_escape(byte, out);
    done = i + 1;
  }
  out.append(text.substr(done));
}

void append_json(const Value& value, JsonStyle style, int depth, ByteWriter& out) {
  if (value.kind() == Kind::Float && !std::isfinite(value.as<double>())) {
    return out.append(style.has_non_finite ? non_finite_word(value.as<double>()) : "null");
  }
  if (const std::string* spelling = value.spelling()) return out.append(*spelling);
  switch (value.kind()) {
    case Kind::Null: return out.append("null");
    case Kind::Bool: return out.append(value.as<bool>() ? "true" : "false");
    case Kind::Int:
      return out.commit(print(out.reserve(kMaxScalarBytes), value.as<std::int64_t>()));
    case Kind::Float:
      return out.commit(print_json(out.reserve(kMaxScalarBytes), value.as<double>()));
    case Kind::String: return append_string(value.as<std::string>(), out);
    case Kind::Array:
      return append_items(value.array(), "[]", style, depth, out,
                          [&](const Value& item) { append_json(item, style, depth + 1, out); });
    case Kind::Map:
      return append_items(value.map(), "{}", style, depth, out, [&](const auto& entry) {
        append_string(style.decodes_keys ? decoded(entry.first) : entry.first, out);
        out.append(style.pretty ? ": " : ":");
        append_json(entry.second, style, depth + 1, out);
      });
    default: return append_string(to_text(value), out);
  }
}

std::string to_json(const Value& value, JsonStyle style) {
  ByteWriter out;
  append_json(value, style, 0, out);
  return std::string(out.view());
}

}  // namespace headrace

#include "format/xml/markup.h"

#include <algorithm>

#include "column/json_text.h"
#include "column/print.h"
#include "format/text_rows.h"
#include "format/xml/parser.h"

namespace headrace::xml {
namespace {

std::string why_unwritable_map(const Value::Map& entries, const SinkOptions& options, int depth);

std::string why_unwritable_at(const Value& value, const SinkOptions& options, int depth) {
  if (value.kind() == Kind::String) {
    const std::string_view text = value.as<std::string>();
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (forbidden_size(text.substr(at)) > 0)
        return "XML cannot hold one of its control characters; replace it in a Transform";
    }
  }
  if (!is_boxed(value.kind())) return {};
  if (depth == json_text::kMaxDepth) return std::string(kTooDeep);
  if (value.kind() == Kind::Map) return why_unwritable_map(value.map(), options, depth);
  for (const Value& item : value.array()) {
    if (item.kind() == Kind::Array)
      return "an array in an array has no name to repeat; put it under a key of a map";
    if (std::string why = why_unwritable_at(item, options, depth + 1); !why.empty()) return why;
  }
  return {};
}

std::string why_unwritable_map(const Value::Map& entries, const SinkOptions& options, int depth) {
  for (const auto& [key, item] : entries) {
    const std::optional<std::string_view> attribute = attribute_name(key, options);
    if ((attribute || key == kOwnText) && is_boxed(item.kind()))
      return formatted("`{}` cannot hold an array or a map", printable(key));
    if (key != kOwnText && !is_name(attribute.value_or(key)))
      return why_no_name(attribute.value_or(key));
    if (std::string why = why_unwritable_at(item, options, depth + 1); !why.empty()) return why;
  }
  return {};
}

}  // namespace

std::optional<std::string_view> attribute_name(std::string_view key, const SinkOptions& options) {
  const std::string& prefix = options.attribute_prefix;
  if (prefix.empty() || !key.starts_with(prefix) || key == kOwnText) return std::nullopt;
  return key.substr(prefix.size());
}

std::string why_no_name(std::string_view name) {
  return formatted("XML allows no name such as `{}`", printable(name));
}

std::size_t forbidden_size(std::string_view text) {
  if (static_cast<unsigned char>(text.front()) < ' ') return kSpace.contains(text.front()) ? 0 : 1;
  return text.starts_with("\xEF\xBF\xBE") || text.starts_with("\xEF\xBF\xBF") ? 3 : 0;
}

bool may_be_unwritable(Text text) {
  return has_byte(text, [](SixteenBytes bytes) { return (bytes < ' ') | (bytes == 0xEF); });
}

std::string why_unwritable(const Value& value, const SinkOptions& options) {
  return why_unwritable_at(value, options, 0);
}

void append_escaped(std::string_view text, bool is_attribute, ByteWriter& out) {
  constexpr std::size_t kLongestReference = 6;
  char* next = out.reserve(text.size() * kLongestReference);
  const auto put = [&](std::string_view reference) {
    next = std::ranges::copy(reference, next).out;
  };
  for (const char byte : text) {
    if (byte == '&') {
      put("&amp;");
    } else if (byte == '<' || byte == '>') {
      put(byte == '<' ? "&lt;" : "&gt;");
    } else if (byte == '\r') {
      put("&#13;");
    } else if (is_attribute && byte == '"') {
      put("&quot;");
    } else if (is_attribute && (byte == '\n' || byte == '\t')) {
      put(byte == '\n' ? "&#10;" : "&#9;");
    } else {
      *next++ = byte;
    }
  }
  out.commit(next);
}

void Markup::open(std::string_view name) {
  out_.append('<');
  out_.append(name);
}

void Markup::attribute(std::string_view name, std::string_view value) {
  out_.append(' ');
  out_.append(name);
  out_.append("=\"");
  append_escaped(value, /*is_attribute=*/true, out_);
  out_.append('"');
}

std::size_t Markup::start_content(std::string_view text) {
  // A reader takes a line break at an end for the file's layout.
  const bool has_layout =
      !text.empty() && (text.substr(0, text.find_first_not_of(kSpace)).contains('\n') ||
                        text.substr(text.find_last_not_of(kSpace) + 1).contains('\n'));
  out_.append(has_layout ? " xml:space=\"preserve\">" : ">");
  const std::size_t content = out_.size();
  append_escaped(text, /*is_attribute=*/false, out_);
  return content;
}

void Markup::close(std::string_view name, std::size_t content) {
  if (out_.size() == content) {
    out_.truncate(content - 1);
    return out_.append("/>");
  }
  out_.append("</");
  out_.append(name);
  out_.append('>');
}

void Markup::empty_element(std::string_view name) {
  open(name);
  out_.append("/>");
}

void Markup::scalar(std::string_view name, std::string_view text) {
  if (text.data() == nullptr && !options_.preserve_nulls) return;
  open(name);
  close(name, start_content(text));
}

void Markup::value(std::string_view name, const Value& value) {
  if (value.kind() == Kind::Array) {
    for (const Value& item : value.array()) this->value(name, item);
  } else if (value.kind() == Kind::Map) {
    map(name, value.map());
  } else if (value.is_null()) {
    scalar(name, {});
  } else {
    scalar(name, to_text(value));
  }
}

void Markup::map(std::string_view name, const Value::Map& entries) {
  open(name);
  for (const auto& [key, item] : entries) {
    const std::optional<std::string_view> own = attribute_name(key, options_);
    if (own && !item.is_null()) attribute(*own, to_text(item));
  }
  const std::size_t content = start_content({});
  for (const auto& [key, item] : entries) {
    if (key == kOwnText) {
      append_escaped(to_text(item), /*is_attribute=*/false, out_);
    } else if (!attribute_name(key, options_)) {
      value(key, item);
    }
  }
  close(name, content);
}

}  // namespace headrace::xml

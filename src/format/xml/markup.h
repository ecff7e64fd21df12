// Values as XML. A map's keys are child elements, attributes and `#text`, and an array repeats its
// element.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "column/value.h"
#include "format/xml/format.h"

namespace headrace::xml {

inline constexpr std::string_view kTooDeep = "it nests deeper than 64 levels";

/// The key without its prefix, if it names an attribute.
std::optional<std::string_view> attribute_name(std::string_view key, const SinkOptions& options);
std::string why_no_name(std::string_view name);

/// The size of the character at the front of `text` if XML cannot hold it in any form, or else 0.
std::size_t forbidden_size(std::string_view text);
/// A quick look at padded text, which says no only if it has no such character.
bool may_be_unwritable(Text text);
/// Empty if `Markup::value` can write it.
std::string why_unwritable(const Value& value, const SinkOptions& options);

/// Appends text, with references in the place of what a parser would change or take for markup.
void append_escaped(std::string_view text, bool is_attribute, ByteWriter& out);

class Markup {
 public:
  Markup(const SinkOptions& options, ByteWriter& out) : options_(options), out_(out) {}

  // An element is `open`, its attributes, `start_content`, its children and `close`.

  void open(std::string_view name);
  void attribute(std::string_view name, std::string_view value);
  /// Ends the tag and writes the text. Returns where the content starts.
  std::size_t start_content(std::string_view text);
  void close(std::string_view name, std::size_t content);

  void empty_element(std::string_view name);
  /// Text with no data is null.
  void scalar(std::string_view name, std::string_view text);
  void value(std::string_view name, const Value& value);

 private:
  void map(std::string_view name, const Value::Map& entries);

  const SinkOptions& options_;
  ByteWriter& out_;
};

}  // namespace headrace::xml

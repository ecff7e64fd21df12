#include "cxl/functions/json_path.h"

#include <ranges>

#include "column/parse.h"

namespace headrace::cxl {
namespace {

JsonPath pointer_steps(std::string_view pointer) {
  JsonPath path;
  do {
    pointer.remove_prefix(1);
    const std::string_view written = pointer.substr(0, pointer.find('/'));
    pointer.remove_prefix(written.size());
    std::string key;
    for (std::size_t at = 0; at < written.size(); ++at) {
      const bool is_escape = written.substr(at, 2) == "~0" || written.substr(at, 2) == "~1";
      key += is_escape && written[++at] == '1' ? '/' : (is_escape ? '~' : written[at]);
    }
    const bool has_only_digits = written.find_first_not_of("0123456789") == std::string_view::npos;
    path.emplace_back(std::move(key), has_only_digits ? parse_int(written) : std::nullopt);
  } while (!pointer.empty());
  return path;
}

/// `rest` starts with a quote. A backslash keeps the character after it.
std::optional<JsonStep> take_quoted_key(std::string_view& rest) {
  std::string key;
  for (std::size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == rest[0]) {
      rest.remove_prefix(at + 1);
      return JsonStep{std::move(key)};
    }
    if (rest[at] == '\\' && at + 1 < rest.size()) ++at;
    key += rest[at];
  }
  return std::nullopt;
}

std::optional<JsonStep> take_json_step(std::string_view& rest) {
  const char mark = rest[0];
  rest.remove_prefix(1);
  if (mark == '.') {
    if (rest.starts_with('"')) return take_quoted_key(rest);
    const std::string_view key = rest.substr(0, rest.find_first_of(".["));
    rest.remove_prefix(key.size());
    if (key.empty() || key.starts_with('*')) return std::nullopt;
    return JsonStep{std::string(key)};
  }
  if (mark != '[') return std::nullopt;
  std::optional<JsonStep> step;
  if (rest.starts_with('"') || rest.starts_with('\'')) {
    step = take_quoted_key(rest);
  } else {
    if (rest.starts_with("#-")) rest.remove_prefix(1);
    const std::string_view number = rest.substr(0, rest.find(']'));
    rest.remove_prefix(number.size());
    if (const std::optional<std::int64_t> index = parse_int(number)) step = {.index = index};
  }
  if (!rest.starts_with(']')) return std::nullopt;
  rest.remove_prefix(1);
  return step;
}

std::optional<json_text::Token> follow_step(json_text::Token from, const JsonStep& step,
                                            TextArena& arena) {
  json_text::Part part;
  if (from.tag == json_text::Tag::Object && step.key) {
    for (json_text::PartReader reader(from, arena); reader.next(part);) {
      if (part.key == *step.key) return part.token;
    }
  } else if (from.tag == json_text::Tag::Array && step.index) {
    std::int64_t left = *step.index;
    if (left < 0) {
      for (json_text::PartReader counter(from, arena); counter.next(part);) ++left;
    }
    for (json_text::PartReader reader(from, arena); left >= 0 && reader.next(part); --left) {
      if (left == 0) return part.token;
    }
  }
  return std::nullopt;
}

}  // namespace

Checked<JsonPath> parse_json_path(std::string_view text) {
  if (text.starts_with('/')) return pointer_steps(text);
  if (!text.starts_with('$')) return JsonPath{{std::string(text)}};
  JsonPath path;
  for (std::string_view rest = text.substr(1); !rest.empty();) {
    std::optional<JsonStep> step = take_json_step(rest);
    if (!step) {
      return failure(
          "`{}` is not a path to one value: write such as `$.a.b[0]` or `$.\"a b\"`, without "
          "wildcards",
          printable(text));
    }
    path.push_back(*std::move(step));
  }
  return path;
}

std::optional<json_text::Token> find_at_path(json_text::Token root, const JsonPath& path,
                                             TextArena& arena) {
  std::optional<json_text::Token> found = root;
  for (auto step = path.begin(); found && step != path.end(); ++step)
    found = follow_step(*found, *step, arena);
  return found;
}

}  // namespace headrace::cxl

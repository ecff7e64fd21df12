#include "format/json/framing.h"

#include "format/json/tree.h"

namespace headrace::json {
namespace {

constexpr std::size_t kWindow = 4096;

/// Nothing if its escapes are invalid.
std::optional<std::string> unescaped_key(std::string written) {
  if (!written.contains('\\')) return written;
  TextArena arena;
  TreeParser parser(arena);
  const std::optional<Text> key = parser.unescape(arena.copy('"' + written + '"'));
  return key ? std::optional<std::string>(*key) : std::nullopt;
}

/// Walks to a key without holding the text on the way, which may be larger than memory. Of the
/// values that it passes it checks only the quotes and brackets.
class PathWalker {
 public:
  PathWalker(ByteSource& bytes, const Layout& layout) : bytes_(bytes), layout_(layout) {}

  /// Consumes white space, and returns the text that follows: some of it, unless there is none.
  std::string_view look() {
    for (; has_more(); ++at_) {
      if (!kWhiteSpace.contains(window_[at_])) break;
    }
    refill();
    return window_;
  }

  bool accept(char expected) {
    while (has_more() && kWhiteSpace.contains(window_[at_])) ++at_;
    if (!has_more() || window_[at_] != expected) return false;
    ++at_;
    return true;
  }

  /// From inside an object to just before the value of `key`. Lists the keys that it passes.
  bool find_member(std::string_view key, std::vector<std::string>& passed) {
    constexpr std::size_t kMaxListed = 20;
    if (accept('}')) return false;
    do {
      std::string name = read_key();
      if (name == key) return true;
      if (passed.size() < kMaxListed) passed.push_back(printable(name));
    } while (skip_value() == ',');
    return false;
  }

 private:
  void refill() {
    bytes_.skip(std::exchange(at_, 0));
    window_ = bytes_.peek(kWindow);
  }

  bool has_more() {
    if (at_ == window_.size()) refill();
    return at_ < window_.size();
  }

  char next() {
    if (!has_more()) raise_malformed();
    return window_[at_++];
  }

  /// Consumes the rest of a string, and returns at most `keep` bytes of it as written.
  std::string read_string(std::size_t keep) {
    std::string written;
    bool escaped = false;
    for (char byte = next(); escaped || byte != '"'; byte = next()) {
      escaped = !escaped && byte == '\\';
      if (written.size() < keep) written += byte;
    }
    return written;
  }

  std::string read_key() {
    if (!accept('"')) raise_malformed();
    std::optional<std::string> key = unescaped_key(read_string(kMaxRowBytes));
    if (!key || !accept(':')) raise_malformed();
    return std::move(*key);
  }

  /// Consumes the comma or bracket after the value too, and returns it.
  char skip_value() {
    for (std::int64_t depth = 0;;) {
      const char byte = next();
      const bool closes = byte == '}' || byte == ']';
      if (depth == 0 && (closes || byte == ',')) return byte;
      if (byte == '"') read_string(0);
      if (byte == '{' || byte == '[') ++depth;
      if (closes) --depth;
    }
  }

  [[noreturn]] void raise_malformed() const {
    layout_.error("is not valid JSON on the way to its `record_path`").raise();
  }

  ByteSource& bytes_;
  const Layout& layout_;
  std::string_view window_;
  std::size_t at_ = 0;
};

void follow_path(PathWalker& walker, const Layout& layout) {
  const std::span<const std::string> path = layout.request.options.record_path;
  const auto lacks = [&](std::string_view why) {
    return layout.error(
        formatted("has no records at `record_path: {}`: {}", printable(join(path, ".")), why));
  };
  for (std::size_t step = 0; step < path.size(); ++step) {
    const std::string parent =
        step == 0 ? "the document" : formatted("`{}`", printable(path[step - 1]));
    if (!walker.accept('{')) lacks(parent + " is not an object").raise();
    if (std::vector<std::string> keys; !walker.find_member(path[step], keys)) {
      lacks(formatted("{} has no key `{}`", parent, printable(path[step])))
          .suggest(path[step], keys)
          .raise();
    }
  }
  if (!walker.accept('[')) lacks(formatted("`{}` is not an array", printable(path.back()))).raise();
}

/// No line of NDJSON starts like this, and some programs give such a file that name.
bool opens_array_of_objects(std::string_view start) {
  const std::size_t next = start.find_first_not_of(kWhiteSpace, 1);
  return start.starts_with('[') && next != std::string_view::npos &&
         (start[next] == '{' || (start[next] == ']' && is_blank(start.substr(next + 1))));
}

JsonShape detect_shape(std::string_view start) {
  if (start.starts_with('[')) return JsonShape::Array;
  const bool brace_alone = start.starts_with('{') && is_blank(start.substr(1, start.find('\n')));
  return brace_alone ? JsonShape::Object : JsonShape::Lines;
}

}  // namespace

Framing find_records(ByteSource& bytes, const Layout& layout) {
  const ReadOptions& options = layout.request.options;
  PathWalker walker(bytes, layout);
  const std::string_view start = walker.look();
  if (start.empty()) return {};
  if (options.record_path.empty()) {
    JsonShape shape = own(options).shape.value_or(detect_shape(start));
    if (shape == JsonShape::Lines && opens_array_of_objects(start)) shape = JsonShape::Array;
    if (shape != JsonShape::Array) return {shape};
    if (!walker.accept('[')) {
      layout.error("does not start with `[`, as `format: array` says it should")
          .help(
              "use `format: ndjson` for an object on each line, or name the array in `record_path`")
          .raise();
    }
  } else {
    follow_path(walker, layout);
  }
  walker.look();
  return {JsonShape::Array, std::ssize(options.record_path) + 1};
}

std::optional<Diagnostic> RepeatedPathFinder::look(std::string_view text, const Layout& layout) {
  const std::span<const std::string> path = layout.request.options.record_path;
  for (const char byte : text) {
    if (closed_ == path.size()) break;
    if (in_string_ && (escaped_ || byte != '"')) {
      escaped_ = !escaped_ && byte == '\\';
      if (at_key_ && key_.size() < kMaxRowBytes) key_ += byte;
    } else if (byte == '"') {
      in_string_ = !in_string_;
      if (in_string_ || !std::exchange(at_key_, false)) continue;
      const std::string& step = path[path.size() - 1 - closed_];
      if (unescaped_key(std::exchange(key_, {})) != step) continue;
      return layout.error(formatted("has the key `{}` of its `record_path` twice", printable(step)))
          .help("remove or rename one in the file; `repeated_keys` applies only inside a record");
    } else if (byte == ',') {
      at_key_ = depth_ == 0;
    } else if (byte == '{' || byte == '[') {
      ++depth_;
    } else if (byte == '}' || byte == ']') {
      if (depth_ == 0) ++closed_;
      if (depth_ > 0) --depth_;
    }
  }
  return std::nullopt;
}

}  // namespace headrace::json

#include "dialect/yaml.h"

#include <yaml-cpp/anchor.h>
#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <optional>
#include <spanstream>
#include <unordered_map>
#include <utility>

#include "base/diagnostic.h"
#include "dialect/text.h"

namespace headrace::dialect {
namespace {

constexpr std::size_t kMaxDepth = 64;
constexpr std::size_t kMaxValues = 1'000'000;
/// A long text counts as one value for each so many bytes.
constexpr std::size_t kBytesPerValue = 100;
constexpr std::size_t kNowhere = std::string_view::npos;

/// Where the quoted scalar that starts at `begin` ends.
std::size_t end_of_quoted(std::string_view text, std::size_t begin) {
  const char quote = text[begin];
  for (std::size_t at = begin + 1; at < text.size(); ++at) {
    const bool escapes = quote == '"' ? text[at] == '\\' : text.substr(at).starts_with("''");
    if (escapes) {
      ++at;
    } else if (text[at] == quote) {
      return at + 1;
    }
  }
  return kNowhere;
}

Diagnostic syntax_error(const Span& place, std::string_view cause) {
  return Diagnostic::error("E440", formatted("this is not valid YAML: {}", printable(cause)))
      .at(place);
}

void check_unique_keys(const Yaml& map) {
  std::unordered_map<std::string_view, const Name*> seen;
  for (const auto& [key, value] : map.entries) {
    const auto [first, is_new] = seen.emplace(key.text, &key);
    if (is_new) continue;
    Diagnostic::error("E440", formatted("the key `{}` is written twice", printable(key.text)))
        .at(key.span)
        .note("it is first written here", first->second->span)
        .raise();
  }
}

/// Replaces `<<: *defaults` with those entries of the defaults that the map does not have.
void expand_merge_key(Yaml& map) {
  const auto is_merge = [](const Yaml::Entry& entry) { return entry.key.text == "<<"; };
  const auto merge = std::ranges::find_if(map.entries, is_merge);
  if (merge == map.entries.end()) return;
  Yaml::Entry merged = std::move(*merge);
  map.entries.erase(merge);

  std::unordered_map<std::string, bool> taken;
  for (const Yaml::Entry& entry : map.entries) taken[entry.key.text] = true;
  const bool several = merged.value.form == Yaml::Form::List;
  for (Yaml& from : several ? std::span(merged.value.items) : std::span(&merged.value, 1)) {
    if (from.form != Yaml::Form::Map) {
      Diagnostic::error("E440", "`<<` takes a map or a list of maps").at(merged.key.span).raise();
    }
    for (Yaml::Entry& entry : from.entries) {
      if (!std::exchange(taken[entry.key.text], true)) map.entries.push_back(std::move(entry));
    }
  }
}

class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(const MaskedText& file) : file_(file), text_(file.text()) {}

  Yaml take() { return std::exchange(root_, {}); }
  /// Has the parts of the scalar that starts at that byte of the file put in `filled`.
  void watch(std::size_t begin, std::vector<FilledPart>& filled) {
    watched_ = begin;
    filled_ = &filled;
  }
  const Span& document_start() const { return document_start_; }

  Span place(const YAML::Mark& mark, std::size_t size = 1) const {
    return file_.place(offset_of(mark), offset_of(mark) + size);
  }

  void OnDocumentStart(const YAML::Mark& mark) override { document_start_ = place(mark); }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Yaml null{.span = place(mark)};
    // A value that is empty has the mark of what follows it.
    const std::string_view rest = text_.substr(offset_of(mark));
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t\n,]}:"));
    if (is_null_word(word)) null = {.text = std::string(word), .span = place(mark, word.size())};
    // No list of settings has a use for a null, and `null_values: [NULL]` means the word.
    if (!null.text.empty() && !open_.empty() && open_.back().value.form == Yaml::Form::List) {
      null.form = Yaml::Form::Scalar;
    }
    add(std::move(null), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const Written written = find_scalar(offset_of(mark), value.size());
    const std::optional<std::string> in_quotes = quoted_default(value, written);
    std::string text = in_quotes
                           ? *in_quotes
                           : file_.unmasked(value, written.is_double_quoted,
                                            written.span.begin == watched_ ? filled_ : nullptr);
    // Such a word came from a variable, and is text.
    const bool quoted = tag != "?" || in_quotes || is_null_word(text);
    add({.form = Yaml::Form::Scalar,
         .quoted = quoted,
         .text = std::move(text),
         .span = written.span},
        anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      Diagnostic::error("E440", "an alias cannot stand inside the value that it names")
          .at(place(mark))
          .raise();
    }
    count_copy(found->second, open_.size(), place(mark));
    add(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Yaml::Form::List, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Yaml::Form::Map, mark, anchor);
  }
  void OnMapEnd() override {
    check_unique_keys(open_.back().value);
    expand_merge_key(open_.back().value);
    close();
  }

 private:
  struct Open {
    Yaml value;
    YAML::anchor_t anchor;
    std::optional<Name> key;  ///< Still without its value.
  };

  struct Written {
    Span span;
    bool is_double_quoted = false;
    bool is_plain = false;
  };

  /// In a plain scalar that is all of `${NAME:-"text"}`, the quotes are the author's own YAML.
  std::optional<std::string> quoted_default(std::string_view value, const Written& written) const {
    const std::string_view text = written.is_plain ? file_.whole_default(value).value_or("") : "";
    const bool opens_quote = text.starts_with('"') || text.starts_with('\'');
    if (!opens_quote || end_of_quoted(text, 0) != text.size()) return std::nullopt;
    std::optional<std::string> unquoted = unquoted_scalar(std::string(text));
    if (!unquoted) syntax_error(written.span, "the default has an unknown escape").raise();
    return unquoted;
  }

  std::size_t offset_of(const YAML::Mark& mark) const {
    return std::min(static_cast<std::size_t>(mark.pos), text_.size());
  }

  /// The parser only tells where a scalar's anchor, tag or block header starts.
  Written find_scalar(std::size_t begin, std::size_t size) const {
    const auto starts_with_any = [&](std::string_view signs) {
      return begin < text_.size() && signs.contains(text_[begin]);
    };
    const auto skip_past = [&](std::string_view ends) {
      const std::size_t end = text_.find_first_of(ends, begin);
      begin = std::min(text_.find_first_not_of(" \t\n", end), text_.size());
    };
    while (starts_with_any("&!")) skip_past(" \t\n");
    if (starts_with_any("\"'")) {
      const std::size_t end = end_of_quoted(text_, begin);
      if (end != kNowhere) return {file_.place(begin, end), text_[begin] == '"'};
      syntax_error(file_.place(begin, begin + 1), "the quote is never closed").raise();
    }
    const bool is_block = size > 0 && starts_with_any("|>");
    if (is_block) skip_past("\n");
    return {.span = file_.place(begin, begin + size), .is_plain = !is_block};
  }

  void count(const Yaml& value, std::size_t depth, const Span& place) {
    values_ += 1 + (value.text.size() / kBytesPerValue);
    if (depth > kMaxDepth) {
      Diagnostic::error("E446", formatted("values are nested more than {} deep", kMaxDepth))
          .at(place)
          .raise();
    }
    if (values_ > kMaxValues) {
      Diagnostic::error("E446", formatted("with its aliases expanded, the file holds more than {}",
                                          counted(kMaxValues, "value")))
          .at(place)
          .raise();
    }
  }

  void count_copy(const Yaml& value, std::size_t depth, const Span& place) {
    count(value, depth, place);
    for (const Yaml& item : value.items) count_copy(item, depth + 1, place);
    for (const Yaml::Entry& entry : value.entries) {
      values_ += entry.key.text.size() / kBytesPerValue;
      count_copy(entry.value, depth + 1, place);
    }
  }

  void open(Yaml::Form form, const YAML::Mark& mark, YAML::anchor_t anchor) {
    open_.push_back({{.form = form, .span = place(mark)}, anchor});
    count(open_.back().value, open_.size(), place(mark));
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    add(std::move(done.value), done.anchor);
  }

  void add(Yaml value, YAML::anchor_t anchor) {
    count(value, open_.size(), value.span);
    if (anchor != YAML::NullAnchor) {
      count_copy(value, open_.size(), value.span);
      anchors_[anchor] = value;
    }
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (open_.back().value.form == Yaml::Form::List) {
      open_.back().value.items.push_back(std::move(value));
    } else {
      add_to_map(open_.back(), std::move(value));
    }
  }

  static void add_to_map(Open& map, Yaml value) {
    if (map.key) {
      // An empty value has no place of its own.
      if (!value && value.text.empty()) value.span = map.key->span;
      map.value.entries.push_back({std::move(*map.key), std::move(value)});
      map.key.reset();
    } else if (!value || value.is_scalar()) {
      map.key = Name{std::move(value.text), std::move(value.span)};
    } else {
      Diagnostic::error("E440", "a key must be text, not a list or a map")
          .at(value.span)
          .help("put quotes around text that starts with `{` or `[`")
          .raise();
    }
  }

  const MaskedText& file_;
  std::string_view text_;
  Span document_start_;
  std::size_t watched_ = 0;
  std::vector<FilledPart>* filled_ = nullptr;
  std::vector<Open> open_;
  std::unordered_map<YAML::anchor_t, Yaml> anchors_;
  std::size_t values_ = 0;
  Yaml root_;
};

/// Adds the likely cause to the parser's own words.
Diagnostic explain(const std::string& cause, const Span& place) {
  const std::string_view text = place.source->text;
  const std::string_view before = text.substr(0, place.begin);
  const std::string_view line = text.substr(before.rfind('\n') + 1);
  Diagnostic error = syntax_error(place, cause);
  if (line.substr(0, line.find_first_not_of(" \t")).contains('\t')) {
    error.help("indent with spaces, not tabs");
  } else if (text.contains(":\u00A0")) {
    const std::size_t space = text.find(":\u00A0") + 1;
    error
        .note("this is a no-break space, which YAML reads as text",
              {place.source, space, space + 2})
        .help("replace it with an ordinary space");
  } else if (line.starts_with("```")) {
    error.help("remove the lines of backticks that mark a code block in Markdown");
  } else if (cause == YAML::ErrorMsg::MAP_VALUE) {
    error.help("check the indentation, and put quotes around text that holds `: `");
  } else if (cause == YAML::ErrorMsg::END_OF_MAP || cause == YAML::ErrorMsg::END_OF_SEQ) {
    error.help("check the indentation of this line and the one before");
  } else if (cause == YAML::ErrorMsg::END_OF_MAP_FLOW || cause == YAML::ErrorMsg::END_OF_SEQ_FLOW) {
    error.help("close each `{` and `[`, and put quotes around text in them that holds `,?:[]{}`");
  } else if (cause.starts_with(YAML::ErrorMsg::INVALID_ESCAPE)) {
    error.help("use single quotes around text that holds `\\`");
  } else if (text.substr(place.begin).starts_with('*') || before.ends_with('*')) {
    error.help("put quotes around text that starts with `*`");
  }
  return error;
}

}  // namespace

Yaml parse_yaml(const Span& file) {
  const MaskedText masked(file);
  std::ispanstream stream(std::span<const char>(masked.text()));
  TreeBuilder builder(masked);
  try {
    YAML::Parser parser(stream);
    parser.HandleNextDocument(builder);
    Yaml root = builder.take();
    // A last `---` with nothing after it is harmless.
    if (parser.HandleNextDocument(builder) &&
        (builder.take() || parser.HandleNextDocument(builder))) {
      Diagnostic::error("E440", "the file holds more than one YAML document")
          .at(builder.document_start(), "another starts here")
          .raise();
    }
    return root;
  } catch (const YAML::Exception& fault) {
    explain(fault.msg, builder.place(fault.mark)).raise();
  }
}

std::vector<FilledPart> filled_parts(const Yaml& scalar) {
  const auto& source = scalar.span.source;
  if (!source || source->substitutions.empty()) return {};
  // Few scalars are asked about, so the file is parsed again and no tree has to keep these.
  const MaskedText masked({source, 0, source->text.size()});
  std::ispanstream stream(std::span<const char>(masked.text()));
  std::vector<FilledPart> filled;
  TreeBuilder builder(masked);
  builder.watch(scalar.span.begin, filled);
  YAML::Parser(stream).HandleNextDocument(builder);
  return filled;
}

}  // namespace headrace::dialect

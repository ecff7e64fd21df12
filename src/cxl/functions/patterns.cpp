// The functions that take a regular expression.

#include <algorithm>
#include <atomic>
#include <cctype>
#include <mutex>
#include <ranges>
#include <span>

#include "cxl/functions/list_results.h"
#include "cxl/functions/overload.h"
#include "cxl/functions/text_search.h"
#include "cxl/functions/unicode_patterns.h"
#include "cxl/functions/utf8.h"
#include "cxl/limits.h"
#include "storage/regex.h"

namespace headrace::cxl {
namespace {

bool is_plain(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || Text(" _-/:;=,@#&<>").contains(c);
}

/// Text with which every match starts, as far as the pattern plainly shows it.
std::string_view plain_start(std::string_view pattern) {
  if (pattern.contains('|')) return {};
  const auto size =
      static_cast<std::size_t>(std::ranges::find_if_not(pattern, is_plain) - pattern.begin());
  // What follows may make the last character optional.
  return pattern.substr(0, std::max<std::size_t>(size, 1) - 1);
}

/// Pieces of text that every match holds, up to the pattern's first group, class or escape.
std::vector<std::string_view> plain_pieces(std::string_view pattern) {
  std::vector<std::string_view> pieces;
  if (pattern.contains('|')) return pieces;
  while (!pattern.empty()) {
    const auto* const end = std::ranges::find_if_not(pattern, is_plain);
    std::string_view piece(pattern.begin(), end);
    const bool is_last = end == pattern.end() || !Text(".*+?^$").contains(*end);
    // A group may be empty, and leave what follows it to repeat the last character.
    if (end != pattern.end() && !Text(".^$[").contains(*end) && !piece.empty())
      piece.remove_suffix(1);
    if (piece.size() > 1) pieces.push_back(piece);
    pattern = is_last ? std::string_view() : std::string_view(end + 1, pattern.end());
  }
  return pieces;
}

/// The words of a pattern that is only a few of them, with `|` between. Otherwise none.
std::vector<std::string_view> plain_choices(std::string_view pattern) {
  constexpr std::size_t kMostChoices = 12;
  std::vector<std::string_view> words;
  for (const auto word : std::views::split(pattern, '|')) {
    if (!std::ranges::all_of(word, is_plain) || words.size() == kMostChoices) return {};
    words.emplace_back(word);
  }
  return words;
}

/// Each match takes a lock inside its RE2, so threads that shared one would slow each other down.
class PerThreadRegex {
 public:
  explicit PerThreadRegex(Re2Pattern pattern)
      : source_(std::move(pattern.text)),
        start_(plain_start(source_)),
        pieces_(plain_pieces(source_)),
        choices_(plain_choices(source_)),
        needs_ascii_words_(pattern.needs_ascii_words) {}

  bool takes_any_text() const { return !needs_ascii_words_; }
  bool takes(Text text) const { return takes_any_text() || !has_wide_word_character(text); }

  /// A plain search rules out most texts in a tenth of the time that RE2 takes to start.
  bool test(Text text, Regex::Anchor anchor) const {
    const auto holds = [text](std::string_view part) { return holds_part(text, part); };
    if (!choices_.empty() && anchor == Regex::Anchor::None)
      return std::ranges::any_of(choices_, holds);
    return std::ranges::all_of(pieces_, holds) && of_this_thread().match(text, 0, anchor, {});
  }

  /// Finds the first match. RE2 needs three passes for that, but only one if told where it starts.
  bool search(Text text, std::span<std::string_view> groups) const {
    const auto match = [&](std::size_t from, Regex::Anchor anchor) {
      return of_this_thread().match(text, from, anchor, groups);
    };
    if (start_.empty()) return match(0, Regex::Anchor::None);
    const std::size_t first = text.find(start_);
    return first != Text::npos &&
           (match(first, Regex::Anchor::Start) || match(first + 1, Regex::Anchor::None));
  }

  const Regex& of_this_thread() const {
    static std::atomic<std::size_t> threads = 0;
    thread_local const std::size_t index = threads++ % kCopies;
    Copy& copy = copies_[index];
    if (const Regex* const made = copy.made.load(std::memory_order_acquire)) return *made;
    const std::scoped_lock lock(making_);
    if (!copy.owner) copy.owner = compile_regex(source_);
    copy.made = copy.owner.get();
    return *copy.owner;
  }

 private:
  static constexpr std::size_t kCopies = 32;
  struct Copy {
    std::atomic<const Regex*> made = nullptr;
    std::unique_ptr<const Regex> owner;
  };

  std::string source_;
  std::string start_;
  std::vector<std::string_view> pieces_;
  std::vector<std::string_view> choices_;
  bool needs_ascii_words_;
  mutable std::mutex making_;
  mutable std::array<Copy, kCopies> copies_;
};

using Pattern = std::unique_ptr<const PerThreadRegex>;

Checked<Pattern> compile(std::string_view text) {
  Checked<Re2Pattern> source = in_re2_syntax(text);
  if (!source) return failure("in the pattern `{}`, {}", printable(text), source.error());
  Pattern pattern = std::make_unique<const PerThreadRegex>(*std::move(source));
  const Regex& compiled = pattern->of_this_thread();
  if (compiled.error().empty()) return pattern;
  return failure("`{}` is not a regular expression: {}", printable(text),
                 printable(compiled.error()));
}

bool cannot_fail(const Pattern* literal) {
  return literal != nullptr && (*literal)->takes_any_text();
}

std::unexpected<std::string> unknown_boundaries(Text text) {
  return failure(
      "`\\b` cannot tell where the words of `{}` end, as not all their letters are ASCII: write "
      "`(?:^|\\W)` or `(?:\\W|$)`, or `(?-u:\\b)` for words of ASCII letters",
      printable(text));
}

BoundFunction bind_test(const CallSite& call, Regex::Anchor anchor) {
  Prepared<Pattern> patterns(call, 1, compile);
  const auto test = [patterns, anchor](Text text, Text source) mutable -> Checked<bool> {
    const Checked<Pattern>& pattern = patterns.of(source);
    if (!pattern) return std::unexpected(pattern.error());
    if (!(*pattern)->takes(text)) return unknown_boundaries(text);
    return (*pattern)->test(text, anchor);
  };
  return choose(call, {each_row(test).safe_if(cannot_fail(patterns.literal()))});
}

std::unexpected<std::string> no_such_group(std::int64_t group, int groups) {
  return failure("`capture` has no group {}, as its pattern has {}", group,
                 counted(groups, "group"));
}

/// The base of the functions that give one group of a match.
class GroupFinder {
 public:
  explicit GroupFinder(Prepared<Pattern> patterns) : patterns_(std::move(patterns)) {}

 protected:
  /// Checks the arguments of one row, and makes the wanted group the last of `groups_`.
  Checked<const PerThreadRegex*> start(Text text, Text source, std::int64_t group) {
    const Checked<Pattern>& pattern = patterns_.of(source);
    if (!pattern) return std::unexpected(pattern.error());
    if (!(*pattern)->takes(text)) return unknown_boundaries(text);
    const int groups = (*pattern)->of_this_thread().group_count();
    if (group < 0 || group > groups) return no_such_group(group, groups);
    groups_.resize(group + 1);
    return pattern->get();
  }

  std::vector<std::string_view> groups_;

 private:
  Prepared<Pattern> patterns_;
};

class Capture : public GroupFinder {
 public:
  using GroupFinder::GroupFinder;

  Checked<std::optional<Text>> operator()(Text text, Text source, std::int64_t group) {
    const Checked<const PerThreadRegex*> pattern = start(text, source, group);
    if (!pattern) return std::unexpected(pattern.error());
    if (!(*pattern)->search(text, groups_) || groups_.back().data() == nullptr) return std::nullopt;
    return Text(groups_.back());
  }
};

/// Raises if the pattern and the group are written out, and do not go together.
void check_group(const CallSite& call, const Pattern* pattern) {
  const Value* const group = literal_argument(call, 2, Kind::Int);
  if (pattern == nullptr || group == nullptr) return;
  const int groups = (*pattern)->of_this_thread().group_count();
  if (const std::int64_t wanted = group->as<std::int64_t>(); wanted < 0 || wanted > groups) {
    reject_useless(call, 2, no_such_group(wanted, groups).error(),
                   "put the part that is wanted in parentheses; group 0 is the whole match");
  }
}

BoundFunction bind_capture(const CallSite& call) {
  const Prepared<Pattern> patterns(call, 1, compile);
  const Pattern* const pattern = patterns.literal();
  const Value* const group = literal_argument(call, 2, Kind::Int);
  check_group(call, pattern);
  const auto whole = [capture = Capture(patterns)](Text text, Text source) mutable {
    return capture(text, source, 0);
  };
  return choose(call,
                {each_row(whole).safe_if(cannot_fail(pattern)),
                 each_row(Capture(patterns)).safe_if(cannot_fail(pattern) && group != nullptr)});
}

/// Finds the matches that `replace_matches` does: none overlap, and none that is empty comes
/// directly after another.
class EveryMatch : public GroupFinder {
 public:
  using GroupFinder::GroupFinder;

  /// Calls `on_match` with that group of each, which has no data if it took no part.
  template <class OnMatch>
  Checked<void> find(Text text, Text source, std::int64_t group, OnMatch on_match) {
    const Checked<const PerThreadRegex*> pattern = start(text, source, group);
    if (!pattern) return std::unexpected(pattern.error());
    const Regex& compiled = (*pattern)->of_this_thread();
    std::size_t last_end = Text::npos;
    for (std::size_t from = 0; compiled.match(text, from, Regex::Anchor::None, groups_);) {
      const Text whole(groups_.front());
      const auto end = static_cast<std::size_t>(whole.data() - text.data()) + whole.size();
      if (!whole.empty() || end != last_end) on_match(Text(groups_.back()));
      if (whole.empty() && end == text.size()) break;
      last_end = end;
      from = whole.empty() ? end + utf8::first(text.substr(end)).size() : end;
    }
    return {};
  }
};

BoundFunction bind_count_matches(const CallSite& call) {
  const Prepared<Pattern> patterns(call, 1, compile);
  const auto count = [matches = EveryMatch(patterns)](Text text, Text source) mutable {
    std::int64_t found = 0;
    return matches.find(text, source, 0, [&](Text) { ++found; }).transform([&] { return found; });
  };
  return choose(call, {each_row(count).safe_if(cannot_fail(patterns.literal()))});
}

/// `fill(matches, text, pattern, group, items)` adds the strings of one row.
template <class Fill>
Overload strings_from_matches(std::vector<Kind> parameters, const Prepared<Pattern>& patterns,
                              Fill fill) {
  const Type type = list_of({Kind::String}).with_nulls(false);
  const auto kernel = [type, patterns, fill](std::span<const Column> args, RowFailures& failures) {
    EveryMatch matches(patterns);
    return lists_by_row<Text>(type, args, failures, [&](Row row, ListItems<Text>& items) {
      return fill(matches, args[0].values<Text>()[row], args[1].values<Text>()[row],
                  args.size() > 2 ? args[2].values<std::int64_t>()[row] : 0, items);
    });
  };
  return {std::move(parameters), type, !cannot_fail(patterns.literal()), kernel};
}

BoundFunction bind_capture_all(const CallSite& call) {
  const Prepared<Pattern> patterns(call, 1, compile);
  check_group(call, patterns.literal());
  const auto fill = [](EveryMatch& matches, Text text, Text source, std::int64_t group,
                       ListItems<Text>& items) {
    return matches.find(text, source, group, [&](Text found) {
      if (found.data() == nullptr) return items.add_null(kEmptyText);
      items.add(found);
    });
  };
  Overload of_group = strings_from_matches({Kind::String, Kind::String, Kind::Int}, patterns, fill);
  of_group.can_fail |= literal_argument(call, 2, Kind::Int) == nullptr;
  return choose(call,
                {strings_from_matches({Kind::String, Kind::String}, patterns, fill), of_group});
}

BoundFunction bind_split_pattern(const CallSite& call) {
  const auto fill = [](EveryMatch& matches, Text text, Text source, std::int64_t group,
                       ListItems<Text>& items) {
    const char* next = text.begin();
    const auto cut = [&](Text found) {
      if (found.empty() && (found.begin() == text.begin() || found.end() == text.end())) return;
      items.add({std::exchange(next, found.end()), found.begin()});
    };
    return matches.find(text, source, group, cut).transform([&] { items.add({next, text.end()}); });
  };
  return choose(call, {strings_from_matches({Kind::String, Kind::String},
                                            Prepared<Pattern>(call, 1, compile), fill)});
}

std::unexpected<std::string> too_large() {
  return failure("the result would be larger than {}", byte_size(kMaxBuiltBytes));
}

template <bool kEveryMatch>
BoundFunction bind_replace(const CallSite& call) {
  constexpr std::size_t kMaxTried = 8 * kMaxBuiltBytes;
  const auto replace = [patterns = Prepared<Pattern>(call, 1, compile)](
                           TextArena& arena, Text text, Text source,
                           Text replacement) mutable -> Checked<Text> {
    const Checked<Pattern>& pattern = patterns.of(source);
    if (!pattern) return std::unexpected(pattern.error());
    const Regex& compiled = (*pattern)->of_this_thread();
    if (const std::string fault = compiled.rewrite_error(replacement); !fault.empty()) {
      return failure("`{}` cannot replace a match: {}", printable(replacement), printable(fault));
    }
    if (!(*pattern)->takes(text)) return unknown_boundaries(text);
    // The result is under the product of the two sizes, which bounds what trying may take.
    if (text.size() * replacement.size() > kMaxTried) return too_large();
    std::string result(text);
    const bool changed = compiled.replace(result, replacement, kEveryMatch);
    if (result.size() > std::max(text.size(), kMaxBuiltBytes)) return too_large();
    return changed ? arena.copy(result) : text;
  };
  return choose(call, {each_row(replace)});
}

constexpr std::string_view kPatternTopic = "Regular expressions";

constexpr auto kPatternFunctions = std::to_array<Function>({
    {"matches", kPatternTopic, "string.matches(pattern: string) -> bool",
     "Whether the pattern matches the whole string. `find` looks for a match anywhere in it.",
     R"("AB-204".matches("[A-Z]+-[0-9]+"))", "true",
     [](const CallSite& call) { return bind_test(call, Regex::Anchor::Both); }},
    {"capture", kPatternTopic, "string.capture(pattern: string, group?: int) -> string",
     "The first match, or one group of it. Null if there is none.",
     R"x("lot 58, bin 3".capture("bin ([0-9]+)", 1))x", R"("3")", bind_capture},
    {"capture_all", kPatternTopic, "string.capture_all(pattern: string, group?: int) -> array",
     "The same for every match. An empty match directly after another does not count.",
     R"("lot 58, bin 3".capture_all("[0-9]+"))", R"(["58","3"])", bind_capture_all},
    {"count_matches", kPatternTopic, "string.count_matches(pattern: string) -> int",
     "How many such matches there are.", R"("lot 58, bin 3".count_matches("[0-9]"))", "3",
     bind_count_matches},
    {"split_pattern", kPatternTopic, "string.split_pattern(pattern: string) -> array",
     "The pieces between them. An empty match at either end cuts nothing.",
     R"("a, b;c".split_pattern("[,;] *"))", R"(["a","b","c"])", bind_split_pattern},
    {"replace_match", kPatternTopic, "string.replace_match(pattern: string, new: string) -> string",
     "With the first match changed to `new`, in which `\\1` to `\\9` stand for groups.",
     R"x("4-9-2".replace_match("([0-9])-", "\1:"))x", R"("4:9-2")", bind_replace<false>},
    {"replace_matches", kPatternTopic,
     "string.replace_matches(pattern: string, new: string) -> string", "The same, for every match.",
     R"("a1b22".replace_matches("[0-9]+", "#"))", R"("a#b#")", bind_replace<true>},
});

}  // namespace

BoundFunction bind_find_pattern(const CallSite& call) {
  return bind_test(call, Regex::Anchor::None);
}

std::span<const Function> pattern_functions() { return kPatternFunctions; }

}  // namespace headrace::cxl

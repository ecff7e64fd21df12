// Regular expressions. RE2 runs in time linear in the text, whatever the pattern.
#include <re2/re2.h>

#include "cxl/functions/prepared.h"
#include "cxl/functions/topics.h"

namespace headrace::cxl {
namespace {

using Pattern = std::unique_ptr<const RE2>;

Checked<Pattern> compile(std::string_view text) {
  Pattern pattern = std::make_unique<const RE2>(text, RE2::Quiet);
  if (pattern->ok()) return pattern;
  return failure("`{}` is not a regular expression: {}", printable(text),
                 printable(pattern->error()));
}

BoundFunction bind_test(const CallSite& call, RE2::Anchor anchor) {
  Prepared<Pattern> patterns(call, 1, compile);
  const auto test = [patterns, anchor](Text text, Text source) mutable -> Checked<bool> {
    const Checked<Pattern>& pattern = patterns.of(source);
    if (!pattern) return std::unexpected(pattern.error());
    return (*pattern)->Match(text, 0, text.size(), anchor, nullptr, 0);
  };
  return choose(call, {each_row(test).safe_if(patterns.literal() != nullptr)});
}

class Capture {
 public:
  explicit Capture(Prepared<Pattern> patterns) : patterns_(std::move(patterns)) {}

  Checked<std::optional<Text>> operator()(Text text, Text source, std::int64_t group) {
    const Checked<Pattern>& pattern = patterns_.of(source);
    if (!pattern) return std::unexpected(pattern.error());
    if (group < 0 || group > (*pattern)->NumberOfCapturingGroups()) return std::nullopt;
    groups_.resize(group + 1);
    const bool found = (*pattern)->Match(text, 0, text.size(), RE2::UNANCHORED, groups_.data(),
                                         static_cast<int>(groups_.size()));
    if (!found || groups_.back().data() == nullptr) return std::nullopt;
    return Text(groups_.back());
  }

 private:
  Prepared<Pattern> patterns_;
  std::vector<absl::string_view> groups_;
};

BoundFunction bind_capture(const CallSite& call) {
  const Prepared<Pattern> patterns(call, 1, compile);
  const Pattern* const pattern = patterns.literal();
  const Value* const group = literal_argument(call, 2, Kind::Int);
  if (pattern != nullptr && group != nullptr) {
    const int groups = (*pattern)->NumberOfCapturingGroups();
    if (group->as<std::int64_t>() > groups) {
      call.warnings.push_back(
          Diagnostic::warning("", formatted("`capture` always gives null, as its pattern has {}",
                                            counted(groups, "group")))
              .at(call.args[2]->span));
    }
  }
  const auto whole = [capture = Capture(patterns)](Text text, Text source) mutable {
    return capture(text, source, 0);
  };
  return choose(call, {each_row(whole).safe_if(pattern != nullptr),
                       each_row(Capture(patterns)).safe_if(pattern != nullptr)});
}

constexpr std::string_view kTopic = "Regular expressions";

constexpr auto kFunctions = std::to_array<Function>({
    {"matches", kTopic, "string.matches(pattern: string) -> bool",
     "Whether the pattern matches the whole string. `find` looks for a match anywhere in it.",
     R"("AB-204".matches("[A-Z]+-[0-9]+"))", "true",
     [](const CallSite& call) { return bind_test(call, RE2::ANCHOR_BOTH); }},
    {"capture", kTopic, "string.capture(pattern: string, group?: int) -> string",
     "The first match, or one group of it. Null if there is none.",
     R"x("lot 58, bin 3".capture("bin ([0-9]+)", 1))x", R"("3")", bind_capture},
});

}  // namespace

BoundFunction bind_find_pattern(const CallSite& call) { return bind_test(call, RE2::UNANCHORED); }

std::span<const Function> pattern_functions() { return kFunctions; }

}  // namespace headrace::cxl

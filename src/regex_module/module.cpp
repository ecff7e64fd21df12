// The only code that links RE2.
#include <re2/re2.h>

#include "storage/regex.h"

namespace headrace {
namespace {

class Re2Regex final : public Regex {
 public:
  explicit Re2Regex(std::string_view pattern) : compiled_(pattern, RE2::Quiet) {}

  const std::string& error() const override { return compiled_.error(); }
  int group_count() const override { return compiled_.NumberOfCapturingGroups(); }

  std::vector<std::string> group_names() const override {
    std::vector<std::string> names(group_count() + 1);
    for (const auto& [group, name] : compiled_.CapturingGroupNames()) names[group] = name;
    return names;
  }

  bool match(std::string_view text, std::size_t from, Anchor anchor,
             std::span<std::string_view> groups) const override {
    const RE2::Anchor own = anchor == Anchor::None    ? RE2::UNANCHORED
                            : anchor == Anchor::Start ? RE2::ANCHOR_START
                                                      : RE2::ANCHOR_BOTH;
    return compiled_.Match(text, from, text.size(), own, groups.data(),
                           static_cast<int>(groups.size()));
  }

  std::string rewrite_error(std::string_view rewrite) const override {
    std::string fault;
    compiled_.CheckRewriteString(rewrite, &fault);
    return fault;
  }

  bool replace(std::string& text, std::string_view rewrite, bool every_match) const override {
    return every_match ? RE2::GlobalReplace(&text, compiled_, rewrite) > 0
                       : RE2::Replace(&text, compiled_, rewrite);
  }

 private:
  RE2 compiled_;
};

std::unique_ptr<const Regex> compile(std::string_view pattern) {
  return std::make_unique<const Re2Regex>(pattern);
}

}  // namespace
}  // namespace headrace

extern "C" __attribute__((visibility("default"))) const void* headrace_regex_module() {
  static const headrace::RegexModuleTable kTable = {headrace::kRegexModuleVersion,
                                                    headrace::compile};
  return &kTable;
}

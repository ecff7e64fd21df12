#include "format/xml/outline.h"

#include <algorithm>
#include <list>
#include <set>

#include "format/adaptation.h"
#include "format/key_paths.h"
#include "format/xml/format.h"
#include "format/xml/parser.h"

namespace headrace::xml {
namespace {

/// All elements that have one path.
struct Branch {
  std::string name;
  std::size_t count = 0;
  std::list<Branch> children = {};
  std::set<std::string> attributes = {};

  bool has_parts() const { return !children.empty() || !attributes.empty(); }
  bool could_be_rows() const { return count > 1 && has_parts(); }
  bool holds_rows() const {
    return std::ranges::any_of(
        children, [](const Branch& each) { return each.could_be_rows() || each.holds_rows(); });
  }
};

class Outliner final : public Parser {
 public:
  Outliner(const InputFile& file, const SourceOptions& options)
      : Parser(file.name, Input::Utf8Sequence), options_(options) {}

  /// Its children are the top-level elements.
  Branch document;

 private:
  void start(std::string_view name, Attributes attributes) override {
    constexpr std::size_t kMostChildren = 1000;
    std::list<Branch>& siblings = open_.back()->children;
    auto found = std::ranges::find(siblings, shown(name), &Branch::name);
    if (found == siblings.end() && siblings.size() < kMostChildren)
      found = siblings.insert(found, {std::string(shown(name))});
    Branch& branch = found != siblings.end() ? *found : siblings.back();
    ++branch.count;
    for (const char* const* pair = attributes.pairs; *pair != nullptr; pair += 2) {
      if (!std::string_view(*pair).starts_with("xmlns"))
        branch.attributes.insert(options_.attribute_prefix + std::string(shown(*pair)));
    }
    open_.push_back(&branch);
  }
  void end() override { open_.pop_back(); }

  std::string_view shown(std::string_view name) const {
    return options_.keeps_prefixes ? name : local_name(name);
  }

  const SourceOptions& options_;
  std::vector<Branch*> open_ = {&document};
};

Branch outline_of(ByteSource& text, const InputFile& file, const ReadOptions& options,
                  std::size_t bytes) {
  const std::string_view start = text.peek(bytes);
  Outliner outliner(file, own(options));
  outliner.parse(start, start.size() < bytes);
  return std::move(outliner.document);
}

/// How many of the names the element's own parts have.
std::size_t count_shown(const Branch& element, const std::set<std::string>& names) {
  const auto is_wanted = [&](const std::string& name) { return names.contains(loose_name(name)); };
  return std::ranges::count_if(element.children, is_wanted, &Branch::name) +
         std::ranges::count_if(element.attributes, is_wanted);
}

/// The path of the outermost element that shows one of the names, or nothing.
std::string first_showing(const Branch& above, const std::set<std::string>& names) {
  for (const Branch& element : above.children) {
    if (count_shown(element, names) > 0) return element.name;
    if (const std::string below = first_showing(element, names); !below.empty())
      return formatted("{}/{}", element.name, below);
  }
  return {};
}

}  // namespace

std::vector<std::string> path_by_columns(ByteSource& text, const InputFile& file,
                                         const ReadOptions& options) {
  const Branch document = outline_of(text, file, options, std::size_t{256} << 10);
  std::set<std::string> names;
  const auto add = [&](const std::string& path) {
    names.insert(loose_name(keys_of(path).front()));
    names.insert(loose_name(join(keys_of(path), ".")));
  };
  for (const SplitToRows& split : options.split_to_rows) add(split.field.text);
  const auto splits = [&](const Branch& top) { return count_shown(top, names) > 0; };
  std::vector<std::string> path = {std::string(kAnyElement)};
  if (std::ranges::any_of(document.children, splits)) return path;

  for (const ColumnSpec& column : options.columns) add(column.name_in_file());
  std::size_t at_top = 0;
  std::size_t below = 0;
  for (const Branch& top : document.children) {
    at_top = std::max(at_top, count_shown(top, names));
    for (const Branch& child : top.children) below = std::max(below, count_shown(child, names));
  }
  if (at_top == 0 || below > at_top) path.emplace_back(kAnyElement);
  const std::string deeper = at_top + below == 0 ? first_showing(document, names) : "";
  if (deeper.empty()) return path;
  file_error(file.name, "has the declared columns only in deeper elements", "E662")
      .help(formatted("name the rows in the Source's `options`, as in `record_path: {}`",
                      printable(deeper)))
      .raise();
}

LikelyPath likely_path(ByteSource& text, const InputFile& file, const ReadOptions& options) {
  const Branch document = outline_of(text, file, options, std::size_t{1} << 20);
  LikelyPath found;
  for (const Branch* at = &document;;) {
    std::vector<const Branch*> rows;
    std::vector<const Branch*> holders;
    bool has_values = false;
    for (const Branch& child : at->children) {
      if (child.could_be_rows()) rows.push_back(&child);
      if (child.holds_rows() || (at->children.size() == 1 && child.has_parts()))
        holders.push_back(&child);
      has_values |= !child.has_parts();
    }
    // Values beside what repeats make one row of the element, but those of the root describe the
    // file.
    const bool is_row = has_values && (found.path.size() > 1 || rows.empty()) &&
                        holders.size() < at->children.size();
    const std::vector<const Branch*>& next = rows.empty() ? holders : rows;
    if (next.empty() || (is_row && (found.path.size() > 1 || holders.empty()))) return found;
    at = *std::ranges::max_element(next, {}, &Branch::count);
    found.path.push_back(at->name);
    for (const Branch* other : next) {
      if (other != at) found.rivals.push_back(other->name);
    }
    if (!rows.empty()) return found;
  }
}

}  // namespace headrace::xml

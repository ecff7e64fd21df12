#include "format/xml/records.h"

#include <algorithm>
#include <ranges>

#include "format/adaptation.h"
#include "format/xml/outline.h"

namespace headrace::xml {

RecordParser::RecordParser(const InputFile& file, const ReadRequest& request,
                           std::vector<std::string> path)
    : Parser(file.name, Input::Utf8Sequence),
      request_(request),
      options_(own(request.options)),
      path_(std::move(path)),
      max_record_bytes_(std::min<std::uint64_t>(kMaxRowBytes, request.memory_limit / 16)) {}

Records RecordParser::take() {
  if (records_.starts.empty()) return {};
  Records rest;
  if (!open_.empty()) {
    rest.nodes.assign_range(std::span(records_.nodes).subspan(start_.node));
    rest.names.append(records_.names.view().substr(start_.name));
    rest.texts.append(records_.texts.view().substr(start_.text));
    for (std::size_t& node : open_) node -= start_.node;
    start_ = {};
  }
  return std::exchange(records_, std::move(rest));
}

void RecordParser::follow_path(std::string_view name) {
  constexpr std::size_t kMostOthers = 100;
  const bool is_next = std::cmp_equal(level(), matched_ + 1);
  if (is_next && (path_[matched_] == name || path_[matched_] == kAnyElement)) {
    if (++matched_ > most_matched_) others_.clear();
    most_matched_ = std::max(most_matched_, matched_);
  } else if (count_ == 0) {
    has_it_elsewhere_ |= name == path_.back();
    if (is_next && matched_ == most_matched_ && others_.size() < kMostOthers)
      ++others_[std::string(name)];
  }
}

void RecordParser::start(std::string_view name, Attributes attributes) {
  if (open_.empty()) {
    follow_path(shown(name));
    if (matched_ < path_.size()) return;
    start_ = {records_.nodes.size(), records_.names.size(), records_.texts.size()};
  }
  Node element{.name = add_name({}, shown(name)),
               .text = {static_cast<std::uint32_t>(records_.texts.size() - start_.text)}};
  if (!open_.empty()) {
    Node& parent = records_.nodes[open_.back()];
    parent.has_children = true;
    element.keeps_space = parent.keeps_space;
  }
  open_.push_back(records_.nodes.size());
  records_.nodes.push_back(element);
  for (const char* const* pair = attributes.pairs; *pair != nullptr; pair += 2)
    add_attribute(pair[0], pair[1], open_.back());
  check_size();
}

Node::Range RecordParser::add_name(std::string_view prefix, std::string_view name) {
  const auto at = static_cast<std::uint32_t>(records_.names.size() - start_.name);
  records_.names.append(prefix);
  records_.names.append(name);
  return {at, static_cast<std::uint32_t>(prefix.size() + name.size())};
}

/// Those that are about XML itself are no values.
void RecordParser::add_attribute(std::string_view name, std::string_view value,
                                 std::size_t element) {
  if (name == "xml:space") {
    records_.nodes[element].keeps_space = value == "preserve";
  } else if (name.ends_with(":nil")) {
    records_.nodes[element].is_nil = value == "true" || value == "1";
  } else if (options_.keeps_prefixes || (name != "xmlns" && !name.starts_with("xmlns:"))) {
    const Node::Range own_name = add_name(options_.attribute_prefix, shown(name));
    records_.nodes.push_back({.name = own_name, .text = add_name({}, value), .is_attribute = true});
  }
}

void RecordParser::text(std::string_view part) {
  if (open_.empty()) return;
  records_.texts.append(part);
  bool& has_own_text = records_.nodes[open_.back()].has_own_text;
  has_own_text = has_own_text || part.find_first_not_of(kSpace) != std::string_view::npos;
  check_size();
}

void RecordParser::end() {
  if (!open_.empty()) {
    Node& element = records_.nodes[open_.back()];
    element.extent = static_cast<std::uint32_t>(records_.nodes.size() - open_.back());
    element.text.size =
        static_cast<std::uint32_t>(records_.texts.size() - start_.text) - element.text.at;
    open_.pop_back();
    if (!open_.empty()) return;
    records_.starts.push_back(start_);
    ++count_;
  }
  if (std::cmp_equal(level(), matched_)) --matched_;
}

void RecordParser::check_size() const {
  const std::size_t held =
      (records_.nodes.size() * sizeof(Node)) + records_.names.size() + records_.texts.size();
  const std::size_t before = (start_.node * sizeof(Node)) + start_.name + start_.text;
  // Only entities can make that much of one piece of the file.
  if (before > 2 * kMaxRowBytes) error("has entities that expand past the limit", "E660").raise();
  if (held - before <= max_record_bytes_) return;
  const bool is_for_memory = max_record_bytes_ < kMaxRowBytes;
  Diagnostic fault = error(formatted("has more than {} in row {}, the limit for one row",
                                     byte_size(max_record_bytes_), Diagnostic::kRow),
                           is_for_memory ? "E310" : "E660");
  fault.on_row(count_ + 1).help("if the rows are elements inside it, name those in `record_path`");
  if (is_for_memory) fault.help("raise `--memory-limit`");
  fault.raise();
}

void RecordParser::check_found() const {
  if (count_ > 0 || (others_.empty() && !has_it_elsewhere_)) return;
  const auto names = std::ranges::to<std::vector>(std::views::keys(others_));
  const std::string& wanted = path_[most_matched_];
  const std::string place =
      most_matched_ == 0
          ? "at its top"
          : formatted("in `{}`", printable(join(std::span(path_).first(most_matched_), "/")));
  const std::string fault = formatted("has no element `{}` {}, but {}", printable(wanted), place,
                                      names.empty() ? "elsewhere" : listed_names(names));
  // A feed with no rows may still have a header.
  const bool may_be_empty = most_matched_ > 0 && !has_it_elsewhere_ && !closest(wanted, names) &&
                            std::ranges::all_of(std::views::values(others_),
                                                [](std::size_t count) { return count == 1; });
  Diagnostic found =
      may_be_empty ? Diagnostic::warning("W425", formatted("{} {}", printable(file_name()), fault))
                   : file_error(file_name(), fault, "E662");
  found.help("`record_path` names each element from the document's own down to a row's");
  may_be_empty ? request_.warn(std::move(found)) : found.raise();
}

}  // namespace headrace::xml

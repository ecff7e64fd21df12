#include "plan/output_path.h"

#include <algorithm>
#include <charconv>

#include "base/diagnostic.h"
#include "base/paths.h"

namespace headrace {
namespace {

using Segment = PathTemplate::Segment;

/// A doubled brace stands for itself.
std::vector<Segment> segments_of(const Name& pattern) {
  std::vector<Segment> segments(1);
  for (std::string_view rest = pattern.text; !rest.empty();) {
    if (rest.starts_with("{{") || rest.starts_with("}}")) {
      rest.remove_prefix(1);
    } else if (rest.starts_with('{')) {
      const std::size_t end = rest.find('}');
      if (end == std::string_view::npos || end == 1) {
        Diagnostic::error("E460", "this `{` starts no placeholder")
            .at(pattern.span)
            .help("write `{{` for a brace in a file's name")
            .raise();
      }
      segments.back().placeholder = rest.substr(0, end + 1);
      segments.emplace_back();
      rest.remove_prefix(end + 1);
      continue;
    }
    segments.back().text += rest.front();
    rest.remove_prefix(1);
  }
  return segments;
}

[[noreturn]] void raise_unknown(const Name& pattern, std::string_view placeholder,
                                std::span<const std::string> known) {
  Diagnostic::error("E460", formatted("unknown placeholder `{}`", printable(placeholder)))
      .at(pattern.span)
      .suggest(placeholder, known)
      .help("write `{{` and `}}` for braces in a file's name")
      .raise();
}

/// The value as a path that can only lead downwards, whatever stands on either side of it.
std::string confined(std::string_view value) {
  std::string path;
  while (!value.empty()) {
    std::string name(value.substr(0, value.find('/')));
    value.remove_prefix(std::min(name.size() + 1, value.size()));
    if (name.empty() || name == ".") continue;
    path = path_in(path, name == ".." ? "__" : name);
  }
  return path.empty() ? "_" : path;
}

template <class Number>
std::optional<Number> whole_number(std::string_view digits) {
  Number number{};
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  return number;
}

}  // namespace

PathTemplate::PathTemplate(const Name& path) : segments_(segments_of(path)) {
  const std::vector<std::string> known = {"{source_file}", "{source_path}", "{batch_id}"};
  for (const Segment& segment : segments_) {
    if (!segment.placeholder.empty() && !std::ranges::contains(known, segment.placeholder)) {
      raise_unknown(path, segment.placeholder, known);
    }
  }
}

bool PathTemplate::is_per_file() const {
  return std::ranges::any_of(segments_, [](const Segment& segment) {
    return segment.placeholder.starts_with("{source_");
  });
}

std::string PathTemplate::root() const { return std::string(folder_of(segments_.front().text)); }

std::string PathTemplate::render(std::string_view input_name, std::string_view batch_id) const {
  std::string path;
  for (const auto& [text, placeholder] : segments_) {
    path += text;
    if (placeholder == "{source_file}") path += confined(stem_of(input_name));
    if (placeholder == "{source_path}") path += confined(input_name);
    if (placeholder == "{batch_id}") path += confined(batch_id);
  }
  return path;
}

PartNames PartNames::of(std::string_view path, const Name& naming) {
  constexpr std::string_view kSequence = "{seq:";
  constexpr int kWidest = 20;
  const auto refuse = [&](std::string_view why) {
    Diagnostic::error("E460", formatted("`naming` {}", why))
        .at(naming.span)
        .help("for example: \"{stem}_{seq:04}.{ext}\"")
        .raise();
  };
  if (naming.text.starts_with('/') || naming.text.contains("../")) {
    refuse("must stay in the folder of `path`");
  }
  const std::string_view extension = extension_of(path);
  PartNames names{.prefix = std::string(folder_of(path))};
  for (const auto& [text, placeholder] : segments_of(naming)) {
    std::string& side = names.width == 0 ? names.prefix : names.suffix;
    side += text;
    if (placeholder == "{stem}") {
      side += confined(stem_of(path));
    } else if (placeholder == "{ext}") {
      if (extension.empty() && text.ends_with('.')) side.pop_back();
      if (!extension.empty()) side += extension.substr(1);
    } else if (placeholder == "{seq}" || placeholder.starts_with(kSequence)) {
      if (names.width != 0) refuse("has more than one `{seq:NN}`");
      const std::string_view digits = std::string_view(placeholder).substr(kSequence.size());
      names.width = whole_number<int>(digits.substr(0, digits.size() - 1)).value_or(0);
      if (names.width < 1 || names.width > kWidest)
        refuse("needs a width of 1 to 20 in `{seq:NN}`");
    } else if (!placeholder.empty()) {
      raise_unknown(naming, placeholder, std::vector<std::string>{"{stem}", "{ext}", "{seq:NN}"});
    }
  }
  if (names.width == 0) refuse("needs `{seq:NN}`, to tell the parts apart");
  if (names.suffix.contains('/')) refuse("must have `{seq:NN}` in the file's name, not a folder's");
  return names;
}

std::string PartNames::path_of(std::uint64_t number) const {
  return formatted("{}{:0{}}{}", prefix, number, width, suffix);
}

std::optional<std::uint64_t> PartNames::number_of(std::string_view path) const {
  if (path.size() <= prefix.size() + suffix.size()) return std::nullopt;
  const auto number = whole_number<std::uint64_t>(
      path.substr(prefix.size(), path.size() - prefix.size() - suffix.size()));
  return number && *number > 0 && path_of(*number) == path ? number : std::nullopt;
}

}  // namespace headrace

#include "base/span.h"

#include <algorithm>
#include <utility>

namespace headrace {
namespace {

bool is_blank(char letter) {
  return letter == ' ' || letter == '\n' || letter == '\t' || letter == '\r';
}

/// Where byte `offset` of `inner` stands in `outer`. Quoting only adds characters and changes white
/// space, so the visible characters of the one are found, in sequence, in the other.
std::size_t align(std::string_view inner, std::size_t offset, std::string_view outer) {
  constexpr std::size_t kLongestEscape = 12;
  std::size_t next = 0;
  for (std::size_t i = 0; i < inner.size() && i <= offset; ++i) {
    if (is_blank(inner[i])) continue;
    std::size_t skipped = 0;
    std::size_t at = next;
    while (at < outer.size() && outer[at] != inner[i] && skipped < kLongestEscape) {
      if (!is_blank(outer[at++])) ++skipped;
    }
    const bool found = at < outer.size() && outer[at] == inner[i];
    if (found && i == offset) return at;
    if (found) next = at + 1;
  }
  return next;
}

/// The bytes that were written for byte `offset` of a text with substitutions.
std::pair<std::size_t, std::size_t> written_range(const SourceText& source, std::size_t offset) {
  std::size_t written = offset;
  for (const SourceText::Substitution& each : source.substitutions) {
    if (offset < each.begin) break;
    if (offset < each.end) return {each.written_begin, each.written_end};
    written = each.written_end + (offset - each.end);
  }
  return {written, written + 1};
}

}  // namespace

Span Span::of_file(std::string name, std::string text) {
  const std::size_t size = text.size();
  return {std::make_shared<const SourceText>(std::move(name), std::move(text)), 0, size};
}

Span Span::embedded(std::string text, Span written) {
  const std::size_t size = text.size();
  return {std::make_shared<const SourceText>("", std::move(text), std::move(written)), 0, size};
}

std::string_view Span::text() const {
  if (!source) return {};
  return std::string_view(source->text).substr(std::min(begin, source->text.size()), end - begin);
}

Span Span::in_file() const {
  if (!source || !source->written_at) return *this;
  const Span& written = source->written_at;
  if (!source->substitutions.empty()) {
    const std::size_t from = written_range(*source, begin).first;
    return written.part(from, end > begin ? written_range(*source, end - 1).second : from);
  }
  const std::string_view outer = std::string_view(written.source->text).substr(written.begin);
  const std::size_t from = align(source->text, begin, outer);
  const std::size_t to = end > begin ? align(source->text, end - 1, outer) + 1 : from;
  return written.part(from, std::min(std::max(from, to), outer.size())).in_file();
}

}  // namespace headrace

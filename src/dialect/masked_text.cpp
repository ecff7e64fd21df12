#include "dialect/masked_text.h"

#include <simdutf.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/strings.h"

namespace headrace::dialect {
namespace {

/// It stands on both sides of a hole's number. No UTF-8 text holds it, and no escape gives it.
constexpr char kMarker = '\xF8';

struct Escape {
  std::size_t size;
  std::string meaning;
};

/// yaml-cpp gives `\_` and `\N` as bytes of Latin-1, and refuses the surrogate pairs of JSON.
std::optional<Escape> misread_escape(std::string_view text) {
  if (text.starts_with("\\_")) return Escape{2, "\xC2\xA0"};
  if (text.starts_with("\\N")) return Escape{2, "\xC2\x85"};
  constexpr std::size_t kUnitSize = 6;
  std::array<char16_t, 2> units{};
  for (char16_t& unit : units) {
    if (text.size() < kUnitSize || !text.starts_with("\\u")) return std::nullopt;
    const char* const end = text.data() + kUnitSize;
    unsigned number = 0;
    if (std::from_chars(text.data() + 2, end, number, 16).ptr != end) return std::nullopt;
    unit = static_cast<char16_t>(number);
    text.remove_prefix(kUnitSize);
  }
  if ((units[0] & 0xFC00) != 0xD800 || (units[1] & 0xFC00) != 0xDC00) return std::nullopt;
  std::string meaning(2 * kUnitSize, '\0');
  meaning.resize(simdutf::convert_utf16_to_utf8(units.data(), units.size(), meaning.data()));
  return Escape{2 * kUnitSize, std::move(meaning)};
}

}  // namespace

std::optional<std::string> unquoted_scalar(std::string written) {
  const bool is_double_quoted = written.starts_with('"');
  const MaskedText quoted(Span::of_file("", std::move(written)));
  try {
    return quoted.unmasked(YAML::Load(std::string(quoted.text())).Scalar(), is_double_quoted);
  } catch (const YAML::Exception&) {
    return std::nullopt;
  }
}

MaskedText::MaskedText(Span file) : file_(std::move(file)) {
  const SourceText& source = *file_.source;
  for (const SourceText::Substitution& each : source.substitutions) {
    copy_up_to(each.begin);
    const std::string_view value = file_.part(each.begin, each.end).text();
    const bool is_default = source.written_at.part(each.written_begin, each.written_end)
                                .text()
                                .ends_with(formatted(":-{}}}", value));
    // The default of `"${NAME:-\t}"` is the author's text, so its escapes hold if they are valid.
    mask(each.end, is_default && value.contains('\\') ? unquoted_scalar(formatted("\"{}\"", value))
                                                      : std::nullopt);
    holes_.back().is_default = is_default;
  }
  copy_up_to(file_.text().size());
}

void MaskedText::copy_up_to(std::size_t end) {
  while (copied_ < end) {
    const std::string_view rest = file_.text().substr(copied_, end - copied_);
    if (std::optional<Escape> escape = misread_escape(rest)) {
      mask(copied_ + escape->size, std::move(escape->meaning));
      continue;
    }
    const std::size_t next = rest.find('\\', rest.starts_with("\\\\") ? 2 : 1);
    const std::string_view plain = rest.substr(0, next);
    text_ += plain;
    copied_ += plain.size();
  }
}

void MaskedText::mask(std::size_t end, std::optional<std::string> unescaped) {
  const std::size_t begin = text_.size();
  text_ += kMarker + std::to_string(holes_.size()) + kMarker;
  holes_.push_back({begin, text_.size(), std::exchange(copied_, end), end, std::move(unescaped)});
}

std::size_t MaskedText::file_offset(std::size_t offset, bool is_end) const {
  const auto later = std::ranges::lower_bound(holes_, offset, {}, &Hole::begin);
  if (later == holes_.begin()) return offset;
  const Hole& hole = later[-1];
  if (offset < hole.end) return is_end ? hole.file_end : hole.file_begin;
  return hole.file_end + (offset - hole.end);
}

Span MaskedText::place(std::size_t from, std::size_t to) const {
  return file_.part(file_offset(std::min(from, text_.size()), false),
                    file_offset(std::min(to, text_.size()), true));
}

std::string MaskedText::unmasked(std::string_view scalar, bool is_double_quoted) const {
  std::string text;
  for (std::size_t at = scalar.find(kMarker); at != std::string_view::npos;
       at = scalar.find(kMarker)) {
    std::size_t number = 0;
    const char* const end =
        std::from_chars(scalar.data() + at + 1, scalar.data() + scalar.size(), number).ptr;
    const Hole& hole = holes_.at(number);
    text += scalar.substr(0, at);
    text += is_double_quoted && hole.unescaped ? *hole.unescaped
                                               : file_.part(hole.file_begin, hole.file_end).text();
    scalar = scalar.substr(end + 1 - scalar.data());
  }
  return text += scalar;
}

std::optional<std::string_view> MaskedText::whole_default(std::string_view scalar) const {
  if (!scalar.starts_with(kMarker) || scalar.find(kMarker, 1) != scalar.size() - 1)
    return std::nullopt;
  std::size_t number = 0;
  std::from_chars(scalar.data() + 1, scalar.data() + scalar.size(), number);
  const Hole& hole = holes_.at(number);
  if (!hole.is_default) return std::nullopt;
  return file_.part(hole.file_begin, hole.file_end).text();
}

}  // namespace headrace::dialect

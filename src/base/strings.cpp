#include "base/strings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utf8proc.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <vector>

#include "base/secrets.h"

namespace headrace {
namespace {

char lower(char letter) {
  return static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
}

/// Edits from one word to the other, ignoring case, with a swap of neighbours counting as one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> current(b.size() + 1);
  for (std::size_t j = 0; j <= b.size(); ++j) previous[j] = j;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    current[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = lower(a[i - 1]) == lower(b[j - 1]) ? 0 : 1;
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, previous[j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        current[j] = std::min(current[j], older[j - 2] + 1);
      }
    }
    older.swap(previous);
    previous.swap(current);
  }
  return previous[b.size()];
}

bool steers_terminal(char32_t point) {
  return point < 0x20 || (point >= 0x7F && point <= 0x9F) || point == 0x61C || point == 0x200E ||
         point == 0x200F || (point >= 0x2028 && point <= 0x202E) ||
         (point >= 0x2066 && point <= 0x2069) || point == 0xFEFF;
}

std::string escape(char32_t point) {
  if (point == '\n') return "\\n";
  if (point == '\r') return "\\r";
  if (point == '\t') return "\\t";
  const auto number = static_cast<std::uint32_t>(point);
  return point < 0x80 ? formatted("\\x{:02x}", number) : formatted("\\u{:04x}", number);
}

/// The first half of a password may not look like one, so a cut inside a secret moves to its start.
std::size_t cut_outside_secrets(std::string_view text, std::size_t cut) {
  constexpr std::size_t kLookAhead = 2048;
  for (const auto [begin, end] : find_secrets(text.substr(0, cut + kLookAhead))) {
    if (begin < cut && cut <= end) return begin;
  }
  return cut;
}

}  // namespace

std::string vformatted(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

std::string listed_names(std::span<const std::string> names) {
  constexpr std::size_t kMostShown = 20;
  std::vector<std::string> shown(std::min(names.size(), kMostShown));
  for (std::size_t i = 0; i < shown.size(); ++i) shown[i] = formatted("`{}`", printable(names[i]));
  if (names.size() > kMostShown) shown.push_back(formatted("{} more", names.size() - kMostShown));
  return listed(shown, "and");
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char letter : text) {
    if (special.contains(letter)) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string printable(std::string_view text, std::size_t max_bytes) {
  const std::string_view whole = text;
  std::string shown;
  while (!text.empty()) {
    if (shown.size() >= max_bytes) {
      const std::size_t cut = whole.size() - text.size();
      const std::size_t safe = cut_outside_secrets(whole, cut);
      return (safe == cut ? shown : printable(whole.substr(0, safe), std::string::npos)) + "…";
    }
    utf8proc_int32_t point = 0;
    const auto bytes = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                        std::ssize(text), &point);
    if (bytes < 0) {
      shown += formatted("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else if (steers_terminal(point)) {
      shown += escape(point);
    } else {
      shown += text.substr(0, bytes);
    }
    text.remove_prefix(bytes < 0 ? 1 : bytes);
  }
  return shown;
}

std::optional<std::string> closest(std::string_view word, std::span<const std::string> candidates) {
  constexpr std::size_t kLongestWord = 200;
  if (word.size() > kLongestWord) return std::nullopt;
  std::optional<std::string> best;
  std::size_t best_distance = std::max<std::size_t>(1, (word.size() + 1) / 3) + 1;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = edit_distance(word, candidate);
    if (distance < best_distance && distance < word.size() && candidate != word) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::string listed(std::span<const std::string> parts, std::string_view conjunction) {
  if (parts.size() < 2) return join(parts);
  return formatted("{} {} {}", join(parts.first(parts.size() - 1)), conjunction, parts.back());
}

std::string counted(std::uint64_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  if (noun.empty()) return digits;
  return formatted("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

std::string byte_size(std::uint64_t bytes) {
  if (bytes < 1024) return formatted("{} B", bytes);
  auto size = static_cast<double>(bytes) / 1024;
  std::string_view units = "KMGTPE";
  while (size >= 1024) {
    size /= 1024;
    units.remove_prefix(1);
  }
  return formatted("{:.{}f} {}B", size, size < 10 ? 1 : 0, units[0]);
}

std::optional<std::uint64_t> parse_byte_size(std::string_view text) {
  double size = 0;
  const char* const end = text.data() + text.size();
  const auto [after, fault] = std::from_chars(text.data(), end, size, std::chars_format::fixed);
  if (fault != std::errc{}) return std::nullopt;
  std::string unit;
  for (const char letter : std::string_view(after, end)) {
    if (letter != ' ') unit += lower(letter);
  }
  if (!unit.empty() && unit != "b") {
    const std::size_t power = std::string_view("kmgt").find(unit[0]);
    const std::string_view rest = std::string_view(unit).substr(1);
    if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) {
      return std::nullopt;
    }
    size *= static_cast<double>(1ULL << (10 * (power + 1)));
  }
  const bool fits = size >= 0 && size < 0x1p63;
  return fits ? std::optional(static_cast<std::uint64_t>(size)) : std::nullopt;
}

}  // namespace headrace

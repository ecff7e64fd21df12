#include "format/json/known_gaps.h"

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/sixteen_bytes.h"

namespace headrace::json {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Trying more gaps than this after one key costs more than it saves.
constexpr std::size_t kMaxGaps = 8;

void remember(Key& after, Text text, Key* next, std::span<const Leaf> objects) {
  if (after.gaps.size() == kMaxGaps) return;
  if (std::ranges::any_of(after.gaps, [&](const Gap& gap) { return gap.text == text; })) return;
  Gap gap{{}, {}, text, next};
  const std::size_t size = std::min(text.size(), sizeof gap.first_bytes);
  std::memcpy(gap.first_bytes.data(), text.data(), size);
  std::memset(gap.first_bytes_mask.data(), 0xFF, size);
  for (const Leaf& object : objects) gap.objects.push_back(object.key->name);
  after.gaps.push_back(std::move(gap));
}

bool starts_with(const char* at, const char* end, const Gap& gap) {
  const auto start = load_sixteen(at) & std::bit_cast<SixteenBytes>(gap.first_bytes_mask);
  if (bits_of(start == std::bit_cast<SixteenBytes>(gap.first_bytes)) != 0xFFFF ||
      end - at < std::ssize(gap.text))
    return false;
  return gap.text.size() <= sizeof gap.first_bytes || Text(at, gap.text.size()) == gap.text;
}

[[gnu::noinline]] const char* scan_escaped(Text rest, TreeParser& parser, Token& token) {
  std::size_t at = 1;
  while (at < rest.size() && rest[at] != '"') at += rest[at] == '\\' ? 2 : 1;
  if (at >= rest.size()) return nullptr;
  const std::optional<Text> text = parser.unescape(rest.substr(0, at + 1));
  if (!text) return nullptr;
  token = {Tag::String, *text};
  return rest.data() + at + 1;
}

/// As `scan_number`, for a string. A line break stops it at the end of a record.
const char* scan_string(const char* quote, const char* end, TreeParser& parser, Token& token) {
  const hn::Full128<std::uint8_t> d;
  for (const char* at = quote + 1;; at += hn::Lanes(d)) {
    const auto bytes = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(at));
    const auto special = hn::Or(hn::Eq(bytes, hn::Set(d, '"')), hn::Eq(bytes, hn::Set(d, '\\')));
    const auto control = hn::Eq(hn::And(bytes, hn::Set(d, 0xE0)), hn::Zero(d));
    const std::uint64_t stops = hn::BitsFromMask(d, hn::Or(special, control));
    if (stops == 0) continue;
    at += std::countr_zero(stops);
    if (*at != '"') [[unlikely]] {
      // Apart from `token`, so that that can stay in registers.
      Token escaped;
      at = scan_escaped({quote, end}, parser, escaped);
      token = escaped;
      return at;
    }
    token = {Tag::String, quote + 1, at};
    return at + 1;
  }
}

/// Gaps from several records can add up to one that has an object twice.
bool repeats_object(const Gap& gap, std::uint64_t attempt) {
  return std::ranges::any_of(gap.objects, [&](FlatName* name) {
    return std::exchange(name->seen_in, attempt) == attempt;
  });
}

template <bool kHasObjects>
[[gnu::flatten]] bool follow_gaps(Text record, const Key& top, std::uint64_t attempt,
                                  TreeParser& parser, Block& block) {
  const char* const end = record.data() + record.size();
  const char* at = record.data();
  for (const Key* key = &top;;) {
    const char* after_value = nullptr;
    Token token;
    for (const Gap& gap : key->gaps) {
      if (!starts_with(at, end, gap)) continue;
      const char* const value = at + gap.text.size();
      if (gap.next == nullptr) {
        if (value == end) return !(kHasObjects && repeats_object(gap, attempt));
        continue;
      }
      after_value =
          *value == '"' ? scan_string(value, end, parser, token) : scan_unquoted(value, token);
      if (after_value == nullptr) continue;
      if (kHasObjects && repeats_object(gap, attempt)) return false;
      key = gap.next;
      break;
    }
    if (after_value == nullptr || std::exchange(key->name->seen_in, attempt) == attempt)
      return false;
    block.put(*key, token);
    at = after_value;
  }
}

}  // namespace

void learn_gaps(Text record, std::span<const Leaf> leaves, std::span<const Leaf> objects,
                Key& top) {
  if (std::ranges::any_of(leaves, [](const Leaf& leaf) { return leaf.node->token.is_nested(); })) {
    return;
  }
  top.has_objects_in_gaps |= !objects.empty();
  Key* previous = &top;
  const char* at = record.data();
  const auto objects_before = [&](const char* end) {
    std::size_t count = 0;
    while (count < objects.size() && objects[count].node->written.data() < end) ++count;
    return std::exchange(objects, objects.subspan(count)).first(count);
  };
  for (const Leaf& leaf : leaves) {
    const Text value = leaf.node->written;
    remember(*previous, {at, value.data()}, leaf.key, objects_before(value.data()));
    previous = leaf.key;
    at = value.data() + value.size();
  }
  remember(*previous, {at, record.data() + record.size()}, nullptr, objects);
}

bool read_by_known_gaps(Text record, const Key& top, std::uint64_t attempt, TreeParser& parser,
                        Block& block) {
  return top.has_objects_in_gaps ? follow_gaps<true>(record, top, attempt, parser, block)
                                 : follow_gaps<false>(record, top, attempt, parser, block);
}

}  // namespace headrace::json

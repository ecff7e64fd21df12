#include "exec/hash/few_texts.h"

namespace headrace {
namespace {

constexpr int kPlaceBits = 10;

std::size_t place_of(TextWords words) {
  return ((words.low + (words.high * 0xC2B2'AE3D'27D4'EB4F)) * 0x9E37'79B9'7F4A'7C15) >>
         (64 - kPlaceBits);
}

}  // namespace

bool FewTexts::takes(std::span<const Column> keys, std::size_t groups) const {
  constexpr std::size_t kMaxGroups = 128;
  constexpr std::size_t kLeastRows = 512;
  constexpr int kMaxPoorBatches = 4;
  return keys.size() == 1 && keys[0].kind() == Kind::String && keys[0].null_mask() == nullptr &&
         keys[0].size() >= kLeastRows && groups <= kMaxGroups && poor_batches_ < kMaxPoorBatches;
}

std::vector<Row> FewTexts::find(const Column& keys, std::span<Row> numbers) {
  places_.resize(std::size_t{1} << kPlaceBits);
  const Place* const places = places_.data();
  const std::span<const Text> texts = keys.values<Text>();
  std::vector<Row> missing;
  for (Row row = 0; row < texts.size(); ++row) {
    const Text text = texts[row];
    if (text.size() <= TextWords::kMaxBytes) [[likely]] {
      const TextWords words = TextWords::of(text);
      const Place& place = places[place_of(words)];
      numbers[row] = place.number;
      if (place.words.low == words.low && place.words.high == words.high) [[likely]]
        continue;
    }
    missing.push_back(row);
  }
  poor_batches_ = missing.size() > texts.size() / 4 ? poor_batches_ + 1 : 0;
  return missing;
}

void FewTexts::remember(Text key, Row number) {
  if (key.size() > TextWords::kMaxBytes) return;
  const TextWords words = TextWords::of(key);
  places_[place_of(words)] = {words, number};
}

}  // namespace headrace

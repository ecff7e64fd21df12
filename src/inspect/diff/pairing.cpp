#include "inspect/diff/pairing.h"

#include <algorithm>

#include "inspect/diff/cells.h"

namespace headrace::comparison {
namespace {

using EqualRows = Pairing::EqualRows;

/// Of both files together. Pairing them can take the square of this.
constexpr std::size_t kMaxOpen = 4096;

/// Pairs as many rows as can be: first greedily, then along augmenting paths.
class Matcher {
 public:
  Matcher(std::vector<EqualRows>& left, std::vector<EqualRows>& right, double tolerance)
      : left_(left), right_(right), tolerance_(tolerance) {}

  void match() {
    if (match_greedily()) return;
    visited_.resize(right_.size());
    for (std::size_t left = 0; left < left_.size(); ++left) {
      while (left_[left].unpaired > 0) {
        const std::uint64_t moved = augment(left, left_[left].unpaired);
        // What a failed search has visited leads nowhere for the next one either.
        if (moved == 0) break;
        left_[left].unpaired -= moved;
        visited_.assign(right_.size(), false);
      }
    }
  }

 private:
  struct Partner {
    std::size_t left;
    std::uint64_t rows;
  };

  bool fit(std::size_t left, std::size_t right) const {
    return std::ranges::equal(left_[left].numbers, right_[right].numbers,
                              [&](double a, double b) { return is_close(a, b, tolerance_); });
  }

  std::uint64_t pair(std::size_t left, std::size_t right, std::uint64_t most) {
    const std::uint64_t rows = std::min(most, right_[right].unpaired);
    right_[right].unpaired -= rows;
    partners_[right].push_back({left, rows});
    return rows;
  }

  /// Returns whether nothing could be better. With one number, that is always so.
  bool match_greedily() {
    partners_.resize(right_.size());
    std::size_t first_free = 0;
    for (std::size_t left = 0; left < left_.size(); ++left) {
      std::uint64_t& unpaired = left_[left].unpaired;
      for (std::size_t right = first_free; right < right_.size() && unpaired > 0; ++right) {
        if (right_[right].unpaired > 0 && fit(left, right)) unpaired -= pair(left, right, unpaired);
      }
      while (first_free < right_.size() && right_[first_free].unpaired == 0) ++first_free;
    }
    return first_free == right_.size() || right_.front().numbers.size() < 2;
  }

  /// Finds partners for up to `wanted` rows of `left`, moving others to do so.
  std::uint64_t augment(std::size_t left, std::uint64_t wanted) {
    for (std::size_t right = 0; right < right_.size(); ++right) {
      if (visited_[right] || !fit(left, right)) continue;
      visited_[right] = true;
      if (right_[right].unpaired > 0) return pair(left, right, wanted);
      for (Partner& partner : partners_[right]) {
        const std::uint64_t moved =
            partner.rows == 0 ? 0 : augment(partner.left, std::min(wanted, partner.rows));
        if (moved == 0) continue;
        partner.rows -= moved;
        partners_[right].push_back({left, moved});
        return moved;
      }
    }
    return 0;
  }

  std::vector<EqualRows>& left_;
  std::vector<EqualRows>& right_;
  double tolerance_;
  std::vector<std::vector<Partner>> partners_;
  std::vector<bool> visited_;
};

}  // namespace

void Pairing::add(std::size_t file, std::uint64_t row, std::string_view key,
                  std::span<const double> numbers) {
  const double first_number = numbers.empty() ? 0 : numbers.front();
  if (key != key_ || !is_close(last_first_number_, first_number, tolerance_)) {
    end_cluster();
    key_ = key;
  }
  last_first_number_ = first_number;
  std::vector<EqualRows>& open = open_[file];
  if (!open.empty() && std::ranges::equal(open.back().numbers, numbers)) {
    ++open.back().unpaired;
    return;
  }
  if (open_[0].size() + open_[1].size() == kMaxOpen) make_room(first_number);
  open.push_back({{numbers.begin(), numbers.end()}, row, 1});
}

void Pairing::end_cluster() {
  const bool is_one_pair = open_[0].size() == 1 && open_[1].size() == 1 &&
                           open_[0][0].unpaired == open_[1][0].unpaired &&
                           open_[0][0].numbers == open_[1][0].numbers;
  if (!is_one_pair) Matcher(open_[0], open_[1], tolerance_).match();
  for (std::size_t file = 0; file < open_.size(); ++file) {
    for (const EqualRows& copies : open_[file]) {
      if (!is_one_pair && copies.unpaired > 0) report_(file, key_, copies);
    }
    open_[file].clear();
  }
}

/// Settles the pairs found so far, and the rows that no later one can be close to.
void Pairing::make_room(double first_number) {
  const bool has_several_numbers = open_[open_[0].empty() ? 1 : 0].front().numbers.size() > 1;
  Matcher(open_[0], open_[1], tolerance_).match();
  for (std::size_t file = 0; file < open_.size(); ++file) {
    std::vector<EqualRows>& open = open_[file];
    std::erase_if(open, [](const EqualRows& copies) { return copies.unpaired == 0; });
    auto kept = std::ranges::find_if(open, [&](const EqualRows& copies) {
      return is_close(copies.numbers.front(), first_number, tolerance_);
    });
    constexpr std::ptrdiff_t kMaxKept = kMaxOpen * 3 / 8;
    crowded_ = crowded_ || has_several_numbers || open.end() - kept > kMaxKept;
    if (open.end() - kept > kMaxKept) kept = open.end() - kMaxKept;
    std::for_each(open.begin(), kept,
                  [&](const EqualRows& copies) { report_(file, key_, copies); });
    open.erase(open.begin(), kept);
  }
}

}  // namespace headrace::comparison

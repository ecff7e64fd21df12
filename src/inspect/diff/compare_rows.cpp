#include "inspect/diff/stored_files.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exec/in_sequence.h"
#include "exec/sort/sorter.h"
#include "inspect/diff/first_differences.h"
#include "inspect/diff/key_matching.h"
#include "inspect/diff/keyed_rows.h"

namespace headrace::comparison {
namespace {

/// Identical rows of one file.
struct EqualRows {
  std::vector<double> numbers;
  std::uint64_t first_row = 0;
  std::uint64_t unpaired = 0;
};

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

/// Finds partners for unordered rows.
///
/// Rows come sorted by all that must be equal, then by the numbers that need only be close.
/// Closeness is not transitive, and with several numbers, partners need not be neighbours. So rows
/// that are linked by close first numbers are gathered, and as many of them are paired as can be.
class Pairing {
 public:
  using Report = std::function<void(std::size_t file, std::string_view key, const EqualRows&)>;

  /// `report` gets the rows that have no partner.
  Pairing(double tolerance, Report report) : tolerance_(tolerance), report_(std::move(report)) {}

  void add(std::size_t file, std::uint64_t row, std::string_view key,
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

  /// Reports all that is still open. Call it after the last row.
  void end_cluster() {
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

  /// Whether rows were settled before all their possible partners had come.
  bool was_crowded() const { return crowded_; }

 private:
  /// The limit for both files together. Pairing them can take the square of this.
  static constexpr std::size_t kMaxOpen = 4096;

  /// Settles the pairs found so far, and the rows that no later one can be close to.
  void make_room(double first_number) {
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

  double tolerance_;
  Report report_;
  std::string key_;
  double last_first_number_ = 0;
  std::array<std::vector<EqualRows>, 2> open_;
  bool crowded_ = false;
};

class Comparison final : public Operator {
 public:
  Comparison(Run& run, const Step& step, const DiffRequest& request,
             const std::array<FileColumns, 2>& files, bool typed, DiffResult& result)
      : run_(run),
        request_(request),
        result_(result),
        storing_(run.memory(step).limit() / 3, run.options().force_spill),
        sorting_(run.memory(step).limit() / 2, run.options().force_spill),
        store_(run.spill(), storing_),
        files_(store_, files, typed),
        first_unpaired_{FirstDifferences(request.max_shown), FirstDifferences(request.max_shown)} {}

  std::unique_ptr<Consumer> consumer(std::size_t input, Worker& worker,
                                     Receiver& /*next*/) override {
    return files_.consumer(input, worker);
  }

  void finish(Outlet& /*outlet*/) override {
    files_.settle(request_, result_);
    if (result_.by_key) {
      compare_by_key();
    } else if (request_.equality == Equality::Ordered) {
      compare_in_sequence();
    } else {
      compare_sorted();
    }
  }

 private:
  std::size_t number_count() const { return files_.inexact_columns().size(); }

  void compare_in_sequence() {
    std::array<KeyedRows, 2> rows;
    std::array<std::size_t, 2> parts{};
    const auto advance = [&](std::size_t file) {
      while (!rows[file].next()) {
        if (parts[file] == files_.parts(file).size()) return false;
        run_.check_interrupted();
        rows[file] = {files_.take_keyed(file, files_.parts(file)[parts[file]++]), number_count()};
      }
      return true;
    };
    for (std::uint64_t row = 1;; ++row) {
      const std::array<bool, 2> has_row = {advance(0), advance(1)};
      if (!has_row[0] && !has_row[1]) return;
      Difference difference{.row = row};
      if (has_row[0] && has_row[1]) {
        difference.columns =
            differing_columns(files_, rows[0].cells(), rows[1].cells(), request_.tolerance);
        if (difference.columns.empty()) continue;
      }
      const bool is_shown = result_.differences.size() < request_.max_shown;
      for (std::size_t file = 0; file < rows.size(); ++file) {
        if (!has_row[file]) continue;
        ++result_.unmatched[file];
        if (is_shown)
          difference.values[file] = files_.values_of(rows[file].key(), rows[file].numbers());
      }
      if (is_shown) result_.differences.push_back(std::move(difference));
    }
  }

  /// Shows `take` the rows of both files, sorted by their cells and then their numbers.
  template <class Take>
  void for_each_sorted(const Take& take) {
    std::vector<SortKey> keys = {{kKey}};
    for (std::size_t i = 0; i < number_count(); ++i) keys.push_back({number_column(i)});
    const std::unique_ptr<Operator> sorter = make_sorter(run_, sorting_, {.keys = keys});
    for (std::size_t file = 0; file < 2; ++file) {
      const std::vector<StoredFiles::StoredBatch>& parts = files_.parts(file);
      run_.outlet_into(*sorter)->drain(
          numbered_pieces(parts.size(), [&](std::size_t part, Worker& /*worker*/, Receiver& out) {
            out.push(files_.take_keyed(file, parts[part]));
          }));
    }
    sorter->end_input(0);

    const std::unique_ptr<Operator> taker = make_in_sequence([&](const Batch& batch) {
      for (KeyedRows rows(batch, number_count()); rows.next();) take(rows);
    });
    sorter->finish(*run_.outlet_into(*taker));
  }

  void compare_by_key() {
    KeyMatching matching(files_, request_, result_);
    for_each_sorted([&](const KeyedRows& rows) {
      matching.add(rows.whole(kFile), rows.whole(kRow), rows.cells());
    });
    matching.finish();
  }

  void compare_sorted() {
    Pairing pairing(request_.tolerance, std::bind_front(&Comparison::note_unpaired, this));
    for_each_sorted([&](const KeyedRows& rows) {
      pairing.add(rows.whole(kFile), rows.whole(kRow), rows.key(), rows.numbers());
    });
    pairing.end_cluster();

    result_.crowded = pairing.was_crowded();
    for (FirstDifferences& shown : first_unpaired_) shown.move_into(result_.differences);
  }

  void note_unpaired(std::size_t file, Text key, const EqualRows& copies) {
    result_.unmatched[file] += copies.unpaired;
    if (Difference* shown = first_unpaired_[file].admit(copies.first_row)) {
      shown->copies = copies.unpaired;
      shown->values[file] = files_.values_of(key, copies.numbers);
    }
  }

  Run& run_;
  const DiffRequest& request_;
  DiffResult& result_;
  MemoryAccount storing_;
  MemoryAccount sorting_;
  BatchStore store_;
  StoredFiles files_;
  /// By file.
  std::array<FirstDifferences, 2> first_unpaired_;
};

}  // namespace

std::unique_ptr<Operator> make_comparison(Run& run, const Step& step, const DiffRequest& request,
                                          const std::array<FileColumns, 2>& files, bool typed,
                                          DiffResult& result) {
  result = {};
  return std::make_unique<Comparison>(run, step, request, files, typed, result);
}

}  // namespace headrace::comparison

#include "inspect/diff/compare_rows.h"

#include <algorithm>
#include <utility>

#include "column/codec.h"
#include "exec/in_sequence.h"
#include "exec/sort/sorter.h"
#include "inspect/diff/cells.h"
#include "inspect/diff/pairing.h"

namespace headrace::comparison {
namespace {

/// One row of a keyed batch at a time.
class KeyedRows {
 public:
  KeyedRows() = default;
  KeyedRows(const Batch& batch, std::size_t numbers)
      : batch_(batch.compacted()), keys_(batch_[kKey].values<Text>()), numbers_(numbers) {
    for (std::size_t i = 0; i < numbers; ++i)
      columns_.push_back(batch_[number_column(i)].values<double>());
  }

  /// Moves to the next row, or at first to the first.
  bool next() {
    if (next_ == keys_.size()) return false;
    for (std::size_t i = 0; i < numbers_.size(); ++i) numbers_[i] = columns_[i][next_];
    ++next_;
    return true;
  }
  Text key() const { return keys_[next_ - 1]; }
  std::span<const double> numbers() const { return numbers_; }
  std::uint64_t whole(ColumnId id) const { return batch_[id].values<std::int64_t>()[next_ - 1]; }

 private:
  Batch batch_;
  std::span<const Text> keys_;
  std::vector<std::span<const double>> columns_;
  std::vector<double> numbers_;
  std::size_t next_ = 0;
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
        files_(store_, files, typed) {}

  std::unique_ptr<Consumer> consumer(std::size_t input, Worker& worker,
                                     Receiver& /*next*/) override {
    return files_.consumer(input, worker);
  }

  void finish(Outlet& /*outlet*/) override {
    files_.settle(request_.tolerance > 0, result_);
    if (request_.equality == Equality::Ordered) {
      compare_in_sequence();
    } else {
      compare_sorted();
    }
  }

 private:
  std::size_t number_count() const { return files_.inexact_columns().size(); }

  std::vector<Value> values(Text key, std::span<const double> numbers) const {
    return values_of(key, numbers, files_.inexact_columns());
  }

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
        difference.columns = differing_columns(rows[0], rows[1]);
        if (difference.columns.empty()) continue;
      }
      const bool is_shown = result_.differences.size() < request_.most_shown;
      for (std::size_t file = 0; file < rows.size(); ++file) {
        if (!has_row[file]) continue;
        ++result_.unmatched[file];
        if (is_shown) difference.values[file] = values(rows[file].key(), rows[file].numbers());
      }
      if (is_shown) result_.differences.push_back(std::move(difference));
    }
  }

  std::vector<std::size_t> differing_columns(const KeyedRows& a, const KeyedRows& b) const {
    std::vector<std::size_t> columns;
    for (std::size_t i = 0; i < number_count(); ++i) {
      if (!is_close(a.numbers()[i], b.numbers()[i], request_.tolerance))
        columns.push_back(files_.inexact_columns()[i]);
    }
    if (a.key() == b.key()) return columns;
    const char* in_a = a.key().data();
    const char* in_b = b.key().data();
    for (std::size_t column = 0; column < result_.columns.size(); ++column) {
      if (decode_text(in_a) != decode_text(in_b) && !std::ranges::contains(columns, column))
        columns.push_back(column);
    }
    std::ranges::sort(columns);
    return columns;
  }

  void compare_sorted() {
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

    Pairing pairing(request_.tolerance, [this](std::size_t file, Text key, const auto& copies) {
      note_unpaired(file, key, copies);
    });
    const std::unique_ptr<Operator> pairer = make_in_sequence([&](const Batch& batch) {
      for (KeyedRows rows(batch, number_count()); rows.next();)
        pairing.add(rows.whole(kFile), rows.whole(kRow), rows.key(), rows.numbers());
    });
    sorter->finish(*run_.outlet_into(*pairer));
    pairing.end_cluster();

    result_.crowded = pairing.was_crowded();
    for (auto& shown : first_unpaired_) {
      for (auto& [row, difference] : shown) result_.differences.push_back(std::move(difference));
    }
    std::ranges::stable_sort(result_.differences, {}, &Difference::row);
  }

  void note_unpaired(std::size_t file, Text key, const Pairing::EqualRows& copies) {
    result_.unmatched[file] += copies.unpaired;
    auto& shown = first_unpaired_[file];
    const bool is_full = shown.size() >= request_.most_shown;
    if (is_full && (shown.empty() || shown.rbegin()->first < copies.first_row)) return;
    if (is_full) shown.erase(std::prev(shown.end()));
    Difference& difference = shown[copies.first_row];
    difference = {.row = copies.first_row, .copies = copies.unpaired};
    difference.values[file] = values(key, copies.numbers);
  }

  Run& run_;
  const DiffRequest& request_;
  DiffResult& result_;
  MemoryAccount storing_;
  MemoryAccount sorting_;
  BatchStore store_;
  StoredFiles files_;
  /// By file and row.
  std::array<std::map<std::uint64_t, Difference>, 2> first_unpaired_;
};

}  // namespace

std::unique_ptr<Operator> make_comparison(Run& run, const Step& step, const DiffRequest& request,
                                          const std::array<FileColumns, 2>& files, bool typed,
                                          DiffResult& result) {
  result = {};
  return std::make_unique<Comparison>(run, step, request, files, typed, result);
}

}  // namespace headrace::comparison

// Finding partners for unordered rows.
//
// Rows come sorted by all that must be equal, then by the numbers that need only be close.
// Closeness is not transitive, and with several numbers, partners need not be neighbours. So rows
// that are linked by close first numbers are gathered, and as many of them are paired as can be.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace headrace::comparison {

class Pairing {
 public:
  /// Identical rows of one file.
  struct EqualRows {
    std::vector<double> numbers;
    std::uint64_t first_row = 0;
    std::uint64_t unpaired = 0;
  };
  using Report = std::function<void(std::size_t file, std::string_view key, const EqualRows&)>;

  /// `report` gets the rows that have no partner.
  Pairing(double tolerance, Report report) : tolerance_(tolerance), report_(std::move(report)) {}

  void add(std::size_t file, std::uint64_t row, std::string_view key,
           std::span<const double> numbers);
  /// Reports all that is still open. Called after the last row.
  void end_cluster();
  /// Whether rows were settled before all their possible partners had come.
  bool was_crowded() const { return crowded_; }

 private:
  void make_room(double first_number);

  double tolerance_;
  Report report_;
  std::string key_;
  double last_first_number_ = 0;
  std::array<std::vector<EqualRows>, 2> open_;
  bool crowded_ = false;
};

}  // namespace headrace::comparison

// The columns of a file with one header. Undeclared columns can first appear in any row, and join
// it in that sequence.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "format/writer.h"

namespace headrace {

/// The columns at one point in row sequence.
struct Header {
  static constexpr std::size_t kSkipped = ~std::size_t{0};
  static constexpr std::size_t kMissing = kSkipped - 1;

  /// The column of an undeclared name, or one of those two.
  std::size_t place_of(std::string_view name) const {
    const auto found = places.find(name);
    return found == places.end() ? kMissing : found->second;
  }

  std::vector<std::string> names;
  std::map<std::string, std::size_t, std::less<>> places;
};

/// Thread-safe.
class GrowingHeader {
 public:
  explicit GrowingHeader(const WriteRequest& request);

  /// It is another object once it has grown.
  std::shared_ptr<const Header> now() const;
  /// As `Writer::widen`.
  void widen(Text extras);

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Header> header_;
};

}  // namespace headrace

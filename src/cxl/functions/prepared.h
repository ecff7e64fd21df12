// Text arguments that are worth preparing once: patterns, units and the names of zones.
#pragma once

#include <memory>

#include "cxl/functions/overload.h"

namespace headrace::cxl {

/// A literal is prepared at once, and a bad one is a check error. Other texts are prepared as rows
/// bring them, so capture this by value in a mutable `each_row` lambda.
template <class T>
class Prepared {
 public:
  using Prepare = Checked<T> (*)(std::string_view text);

  Prepared(const CallSite& call, std::size_t index, Prepare prepare) : prepare_(prepare) {
    const Value* const text = literal_argument(call, index, Kind::String);
    if (text == nullptr) return;
    const Checked<T>& prepared = of(text->as<std::string>());
    if (!prepared) reject(call, call.args[index]->span, prepared.error());
    literal_ = &prepared;
  }

  /// Null unless the argument is a literal.
  const T* literal() const { return literal_ != nullptr ? &**literal_ : nullptr; }

  /// Valid until the next call.
  const Checked<T>& of(std::string_view text) {
    if (literal_ != nullptr) return *literal_;
    for (const auto& entry : recent_) {
      if (entry->first == text) return entry->second;
    }
    if (recent_.size() == kMaxRecent) recent_.clear();
    return recent_.emplace_back(std::make_shared<const Entry>(text, prepare_(text)))->second;
  }

 private:
  using Entry = std::pair<std::string, Checked<T>>;
  static constexpr std::size_t kMaxRecent = 64;

  Prepare prepare_;
  std::vector<std::shared_ptr<const Entry>> recent_;
  const Checked<T>* literal_ = nullptr;
};

}  // namespace headrace::cxl
